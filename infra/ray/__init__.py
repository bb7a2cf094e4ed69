"""Running a job under Ray Train."""
