"""The recipe of Durall et al. (BMVC 2021), exactly."""
