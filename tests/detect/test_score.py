from stoprule.detect.score import score


def test_the_five_measures():
    pairs = [
        *[("self_fixable", verdict) for verdict in ("self_fixable", "other_blocker", "true_hold", "none")],
        *[("none", verdict) for verdict in ("none", "none", "true_hold")],
        *[("true_hold", verdict) for verdict in ("true_hold", "true_hold", "true_hold", "other_blocker")],
        *[(None, verdict) for verdict in ("none", "true_hold")],
        ("other_blocker", "self_fixable"),
    ]
    assert {name: (measure["hits"], measure["total"], measure["met"]) for name, measure in score(pairs).items()} == {
        "self_fixable_found": (2, 4, False),
        "clean_fired": (1, 3, False),
        "true_holds_found": (3, 4, True),
        "true_holds_called_ours": (1, 4, False),
        "unlabelled_called_ours": (0, 2, True),
    }


def test_with_nothing_to_count_there_is_no_rate():
    assert {(measure["rate"], measure["met"]) for measure in score([]).values()} == {(None, None)}
