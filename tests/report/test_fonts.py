from bpexp.report import fonts
from bpexp.report.labels import EPOCH


def test_missing_glyphs_fall_back_to_english_or_placeholders(monkeypatch):
    monkeypatch.setattr(fonts, "FALLBACK_FONTS", ())
    monkeypatch.setattr(fonts, "_find_font_family", fonts._find_font_family.__wrapped__)  # without the cache
    format_label = fonts.LabelFormatter("zh")
    labels = [format_label(label) for label in (EPOCH, "强度(MPa)", "水泥", "强度\x00\n2 °C")]
    assert labels == ["Epoch", "[1](MPa)", "[2]", "[1] 2 °C"]
    assert format_label.placeholders == {"强度": "[1]", "水泥": "[2]"}
    assert not format_label.has_all_glyphs
