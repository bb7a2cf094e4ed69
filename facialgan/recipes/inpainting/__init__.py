"""Our own recipe: the generator is given only what it should keep. docs/recipe.md describes it."""
