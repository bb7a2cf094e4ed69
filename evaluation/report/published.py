"""The figures of Durall et al. (BMVC 2021), on CelebA-HQ at 256 px. None marks one that the paper does not give."""

# Latent-guided FID and LPIPS, then reference-guided FID and LPIPS.
TABLE_1 = {
    "FacialGAN": (15.8, 0.426, 22.8, 0.415),
    "StarGAN v2": (13.7, 0.452, 23.8, 0.388),
    "MSGAN": (33.1, 0.389, 39.6, 0.312),
    "DRIT": (52.1, 0.178, 53.3, 0.311),
    "MaskGAN": (None, None, 37.1, None),
    "SPADE": (None, None, 46.2, None),
}

# Accuracy in per cent: towards the male domain, of the smile, and of identity after the smile.
TABLE_2 = {
    "FacialGAN": (100.0, 81.4, 89.8),
    "StarGAN v2": (100.0, None, None),
    "MaskGAN": (71.7, 77.3, 76.4),
    "SPADE": (54.5, 73.8, 70.7),
    "Their judges on real faces": (96.1, 92.3, 99.5),
}

# Pixel accuracy in per cent: of FacialGAN, and of their judge on real faces.
TABLE_3 = {"eyes": (98.39, 98.81), "mouth": (98.78, 99.06), "nose": (99.30, 99.45), "all": (96.40, 98.75)}
