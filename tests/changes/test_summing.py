"""Several edits of one file as one change, and the changes in words."""

from fleetview.core.changes.edits import by_file
from fleetview.core.changes.words import summary_of
from fleetview.core.model.changes import ChangeSet, FileChange, FileStatus


def test_a_file_that_was_written_and_then_deleted_has_no_lines_added():
    deleted = FileChange("t.txt", FileStatus.DELETED, 0, None)
    assert by_file([FileChange("t.txt", FileStatus.WRITTEN, 1, None), deleted]) == (deleted,)


def test_a_total_says_how_many_files_it_leaves_out():
    files = (FileChange("a.py", FileStatus.ADDED, 2, 0), FileChange("a.png", FileStatus.ADDED, None, None))
    assert summary_of(ChangeSet(files, "/src", "since then")) == "2 files, +2 -0 (1 not counted), since then."
