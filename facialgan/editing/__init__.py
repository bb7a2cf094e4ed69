"""The one edit path: locate, analyse, render, composite. `facialgan.FaceEditor` runs it."""
