from tools.detector_docs import PAGE, updated


def test_the_rule_table_is_current():
    page = PAGE.read_text(encoding="utf-8")
    assert page == updated(page), "run: python -m tools.detector_docs"
