from facialgan.recipes.layout.batch import draw
from facialgan.recipes.layout.critic import Critic, Features
from facialgan.recipes.layout.networks import Generator, SketchEncoder, Sketcher
from facialgan.recipes.layout.objective import LayoutObjective
from facialgan.recipes.spec import Learning, Recipe

RECIPE = Recipe(
    *(Generator, Sketcher, SketchEncoder),
    Learning(Critic, draw, LayoutObjective, frozen=lambda training: {"features": Features(training.features)}),
)
