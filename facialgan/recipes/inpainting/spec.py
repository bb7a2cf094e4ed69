from facialgan.recipes.inpainting.batch import draw
from facialgan.recipes.inpainting.critic import Critic, Features
from facialgan.recipes.inpainting.networks import Generator, MappingNetwork, StyleEncoder
from facialgan.recipes.inpainting.objective import InpaintingObjective
from facialgan.recipes.spec import Recipe

RECIPE = Recipe(
    *(Generator, MappingNetwork, StyleEncoder, Critic, draw, InpaintingObjective),
    frozen=lambda training: {"features": Features(training.features)},
)
