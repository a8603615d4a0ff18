"""A run that sees nothing names the likely cause."""

from pathlib import Path

from harness import build, launch


def test_a_stripped_command_is_named_as_the_cause():
    source = Path("quiet.c").resolve()
    source.write_text("void unused(void) {}\nint main(void) { return 0; }\n")
    summary = launch(build(source, "-s", "-Wl,--export-dynamic-symbol=unused"))
    assert summary.regions == []
    assert any("is stripped" in note for note in summary.notes)
