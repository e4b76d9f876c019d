from stoprule.text import ending


def test_the_end_of_an_output_starts_at_a_whole_word():
    assert ending("assertion failed\nin test_login", 16) == "…in test_login"
    assert ending("assertion failed\nin test_login", 14) == "…in test_login"
    assert ending("1 failed\n") == "1 failed"
    assert ending("x" * 50, 5) == "…xxxx"
