from contextlib import closing

from oddsmith.operations.scratch import PREFIX, Scratch


def test_only_abandoned_folders_are_removed(tmp_path):
    for folder in (f"{PREFIX}abandoned", "unrelated"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "rows").write_text("1,2")
    with closing(Scratch(tmp_path)) as ours, closing(Scratch(tmp_path)) as theirs:
        ours.remove_abandoned()
        assert set(tmp_path.iterdir()) == {ours.folder, theirs.folder, tmp_path / "unrelated"}
    assert list(tmp_path.iterdir()) == [tmp_path / "unrelated"]
