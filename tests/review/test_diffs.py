import os

from stoprule.review import diffs, html


def changed(world, script):
    before = world.git("rev-parse", "HEAD").strip()
    world.run(["sh", "-ec", f"{script}; git add -A; git commit -qm Change"]).check_returncode()
    return {file.path: file for file in diffs.files(str(world.project), diffs.Revisions(before, "HEAD"), [])}


def test_what_cannot_be_read_is_left_out_with_a_word(bare):
    script = "printf 'a\\0b' >a.png; seq 2001 >long; head -c 1100000 /dev/zero | tr '\\0' x >huge; seq -s, 500 >wide"
    files = changed(bare, script)
    assert {name: file.left_out for name, file in files.items()} == {
        "a.png": "binary, or larger than 1 MB",
        "huge": "binary, or larger than 1 MB",
        "long": "too large to show",
        "wide": "",
    }
    assert files["wide"].lines[-1].text.endswith("[… 891 more characters]") and not files["long"].lines


def test_many_files_together_are_cut_and_the_tests_come_first(bare):
    files = changed(bare, "for n in 1 2 3 4 5 6; do seq 1900 >a$n; done; mkdir tests; seq 1000 >tests/test_z.py")
    assert [name for name, file in files.items() if file.lines] == ["tests/test_z.py", "a1", "a2", "a3", "a4"]


def test_each_file_gets_its_own_lines_whatever_its_name_and_the_users_settings(bare):
    changed(bare, "seq 50 >old; echo x >link; echo y >run; printf 'a\\n\\nb\\n' >'z *'")
    for setting in ("diff.external=false", "diff.noprefix=true", "color.ui=always", "diff.suppressBlankEmpty=true"):
        bare.git("config", *setting.split("="))
    script = "mv old new; echo 51 >>new; ln -sf new link; chmod +x run; printf 'a\\n\\n-- c\\n' >'z *'"
    files = changed(bare, f"{script}; echo 'diff --git a b' >\"$(printf 'two\\nlines\\377')\"")
    lines = {file.name: [tuple(line) for line in file.lines if line.kind != "note"] for file in files.values()}
    assert lines["old → new"][-1] == ("added", 51, "51") and lines["link"] == [("removed", 1, "x"), ("added", 1, "new")]
    assert lines["z *"] == [("same", 1, "a"), ("same", 2, ""), ("removed", 3, "b"), ("added", 3, "-- c")]
    assert files[os.fsdecode(b"two\nlines\xff")].lines[-1].text == "diff --git a b"
    assert [line.text for line in files["run"].lines] == ["old mode 100644", "new mode 100755"]


def test_hidden_characters_are_spelled_out_and_code_is_coloured_line_by_line(bare):
    (bare.project / "a.py").write_text('\ndef f():\n    """One\u202e\f\r\n    <two>"""\n', newline="")
    lines = [code for line, code in html.coloured(changed(bare, "true")["a.py"]) if line.kind == "added"]
    assert len(lines) == 4 and '<span class="k">def</span>' in lines[1] and "One\\u202e\\x0c" in lines[2]
    assert '<span class="sd">    &lt;two&gt;' in lines[3]
