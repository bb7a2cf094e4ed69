"""Our own recipe: real pixels are laid out as a collage, and the networks paint what it lacks. See docs/recipe.md."""
