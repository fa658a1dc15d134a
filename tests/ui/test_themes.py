import math

import pytest

from fleetview.core.model.errors import UsageError
from fleetview.core.model.screen import CellStyle, Span
from fleetview.ui.format.badges import BADGES
from fleetview.ui.lines.colours import Depth, Painter, contrast, rgb
from fleetview.ui.lines.text import text_of, width_of
from fleetview.ui.themes import load_theme, theme_names
from tests.ui.driving import Operator

BUILT_IN = ["colour-blind", "dark", "high-contrast", "light"]


@pytest.fixture
def folder(home):
    path = home / ".config/fleetview/themes"
    path.mkdir(parents=True)
    return path


def test_contrast_is_wcags():
    assert contrast(rgb("#767676"), rgb("#ffffff")) == pytest.approx(4.54, abs=0.01)


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_badge_and_word_is_legible_on_every_background(name):
    colours = load_theme(name).colours
    for ink in {"text", "muted", "accent", *(badge.style.foreground for badge in BADGES.values())}:
        for ground in ("background", "surface", "selection"):
            assert contrast(rgb(colours[ink]), rgb(colours[ground])) >= (7 if name == "high-contrast" else 4.5), ink


def test_a_users_theme_falls_back_on_its_base_however_it_was_saved(folder):
    (folder / "My Own.TOML").write_bytes(b'\xef\xbb\xbfbased_on = "Light"\r\n[colours]\r\naccent = "#F0A"\r\n')
    assert theme_names() == [*BUILT_IN, "my own"]
    assert load_theme("MY OWN").colours == {**load_theme("light").colours, "accent": "#ff00aa"}


def test_a_users_theme_can_amend_the_one_whose_name_it_takes(folder):
    light = load_theme("light").colours
    (folder / "light.toml").write_text('[colours]\nbad = "#000000"')
    assert load_theme("light").colours == {**light, "bad": "#000000"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[colours]\nbad = "reddish"', "`colours.bad`: expected a colour"),
        ("[terminal]\nred = 1", "`terminal.red`: expected a colour"),
        ('[colours]\nbda = "#fff"', "`colours.bda`: expected one of"),
        ('[colors]\nbad = "#fff"', "`colors`: expected"),
        ('based_on = "mine"', "`based_on`: expected one of"),
        ("[colours", "Expected"),
    ],
)
def test_a_bad_theme_names_the_file_and_the_key(folder, text, message):
    (folder / "mine.toml").write_text(text)
    with pytest.raises(UsageError, match=f"mine.toml: {message}"):
        load_theme("mine")


def test_an_unknown_theme_lists_the_known_ones():
    with pytest.raises(UsageError, match="colour-blind, dark, high-contrast, light"):
        load_theme("../dark")


def test_white_words_from_a_pane_stay_legible_in_the_light_theme():
    ((_, ink),) = Painter(load_theme("light")).paint((Span("words", CellStyle("#ffffff")),))
    assert contrast(rgb(ink.foreground), rgb(ink.background)) >= 3


def test_without_colour_need_and_the_selection_still_show():
    spans = [span for line in Operator(depth=Depth.NONE).painted for span in line]
    assert {colour for span in spans for colour in span.ink[:2]} == {None}
    assert any(span.ink.reverse and "STALLED" in span.text for span in spans)
    assert not any(span.ink.reverse and "WORKING" in span.text for span in spans)
    assert any(span.ink.underline and "docs" in span.text for span in spans)


@pytest.mark.parametrize("keys", ["", "w", "?", "e", "i", "b", "p", "4"])
def test_ascii_leaves_no_other_glyph_and_moves_no_column(keys):
    lines = Operator(ascii=True).press(*keys).painted
    assert "".join(map(text_of, lines)).isascii()
    assert set(map(width_of, lines)) == {200}


@pytest.mark.parametrize("name", BUILT_IN)
def test_in_256_colours_the_grounds_keep_their_shade_and_the_selection_shows(name):
    theme = load_theme(name)
    grounds = {}
    for ground in ("background", "surface", "selection"):
        ((_, ink),) = Painter(theme, Depth.INDEXED).paint((Span(" ", CellStyle(background=ground)),))
        grounds[ground] = rgb(f"color({ink.background})")
        assert math.dist(grounds[ground], rgb(theme.colours[ground])) < 25
    assert grounds["selection"] != grounds["background"]


@pytest.mark.parametrize(("text", "is_readable"), [("●", True), ("==", True), ("▛█ ─", False)])
def test_a_panes_white_symbols_show_on_a_light_theme_and_its_drawings_keep_their_colour(text, is_readable):
    ((_, ink),) = Painter(load_theme("light")).paint((Span(text, CellStyle("#ffffff")),))
    assert (contrast(rgb(ink.foreground), rgb(ink.background)) >= 3) is is_readable
