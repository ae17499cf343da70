"""The report of a multi-label run, in a browser."""

from tagging import SETTINGS, make_tickets, tag_texts

import wordflip


def test_tables_count_each_label_of_a_set(tmp_path, open_report):
    def predict(texts):
        return [["login"] if text.isupper() else tag_texts([text])[0] for text in texts]

    wordflip.attack(make_tickets(16), predict, out=tmp_path, **SETTINGS | {"kinds": "case"})
    page = open_report(tmp_path)
    classes, changes = (page.inner_text(f"#by-{name}") for name in ("class", "change"))
    assert classes.count("8 of 8") == 2 and "billing, login" not in classes
    assert "not login" in changes and changes.count("8 of 8") == 3
