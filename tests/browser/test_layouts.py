"""On a phone, a tablet and a desktop."""

from tests.browser.tab import EYE, PHONE

ON_SCREEN = """selectors => selectors.filter((selector) => {
  const { left, top, right, bottom, width } = document.querySelector(selector).getBoundingClientRect();
  return width > 0 && left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight;
})"""
FIRST_SCREEN = ["#open", "#undo", "#download", "#outcome", "#toolbar", "#tabs", "[aria-label=Smile]"]


def test_the_first_screen_has_the_photo_button_the_result_and_its_controls_at_any_size(tab):
    for width, height in ((320, 600), (375, 740), (740, 375), (641, 900), (820, 1180), (1120, 768), (1920, 1080)):
        tab.set_viewport_size({"width": width, "height": height})
        assert tab.evaluate(ON_SCREEN, FIRST_SCREEN) == FIRST_SCREEN, (width, height)
        result, controls = (tab.locator(selector).bounding_box() for selector in ("#outcome", "aside"))
        place, extent = ("y", "height") if height > width else ("x", "width")
        assert result[place] + result[extent] <= controls[place]
        assert min(result["width"], result["height"]) > 0.6 * min(width, height)


def test_on_a_phone_a_swipe_scrolls_the_controls_and_paints_only_under_paint(open_tab):
    tab = open_tab(**PHONE)
    original, upwards = tab.picture(), [(0.1, 0.9), (0.1, 0.7), (0.1, 0.4), (0.1, 0.1)]
    tab.swipe("#outcome", [(0.5, 0.9), (0.5, 0.8), (0.5, 0.7)])
    tab.swipe("#shape", upwards)
    tab.wait_for_function("() => document.querySelector('#shape').scrollTop > 0")
    assert tab.is_disabled("#undo")
    assert tab.evaluate(ON_SCREEN, ["#outcome"])

    before = tab.locator("#result").bounding_box()["width"]
    tab.swipe("#outcome", [(0.4, 0.5), (0.3, 0.5)], [(0.6, 0.5), (0.7, 0.5)])
    tab.wait_for_function("width => document.querySelector('.overview').width > 1.9 * width", arg=before)

    tab.choose("framing", "face")
    tab.show("paint")
    tab.choose("brush", "eyes")
    tab.swipe("#mask", EYE)
    assert tab.picture() != original
    assert tab.evaluate("[scrollY, document.documentElement.scrollWidth]") == [0, 375]
