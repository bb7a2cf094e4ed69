from prefect.utilities.names import generate_slug

from flows.run_names import is_made_up


def test_prefects_own_names_are_told_from_those_that_people_give():
    assert all(is_made_up(generate_slug(2)) for _ in range(300))
    assert not any(map(is_made_up, ("my-run", "weekly", "studio-retrain", "small on faces.zip", "")))
