from facialgan.recipes.inpainting.networks import Generator, MappingNetwork, StyleEncoder
from facialgan.recipes.spec import Recipe

RECIPE = Recipe(lambda config, scheme, _: Generator(config, scheme), MappingNetwork, StyleEncoder)
