from facialgan.recipes.published.batch import draw
from facialgan.recipes.published.generator import Generator
from facialgan.recipes.published.networks import Discriminator, MappingNetwork, StyleEncoder
from facialgan.recipes.published.objective import PublishedObjective
from facialgan.recipes.spec import Learning, Recipe

RECIPE = Recipe(
    lambda config, scheme, _: Generator(config, scheme),
    MappingNetwork,
    StyleEncoder,
    Learning(Discriminator, draw, PublishedObjective),
)
