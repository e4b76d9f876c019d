import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stoprule import light

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(st.characters()),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@given(VALUES)
@settings(derandomize=True, deadline=None)
def test_it_reads_and_writes_as_json_does(value):
    assert light.json.dumps(value) == json.dumps(value)
    written = json.dumps(value, indent=1)
    assert light.json.loads(f"\ufeff{written}\r\n".encode()) == json.loads(written)


@pytest.mark.parametrize("text", ["", "{", '{"a" 1}', "[1] 2", '"\\x"'])
def test_bad_text_gets_the_error_of_json_even_before_that_is_imported(text):
    program = "import sys; from stoprule.light import json; json.loads(sys.argv[1])"
    assert (
        "JSONDecodeError"
        in subprocess.run([sys.executable, "-c", program, text], capture_output=True, text=True).stderr
    )
