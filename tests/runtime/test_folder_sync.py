import os
import stat
from pathlib import Path

from unspoken_runtime.files import write_text


def test_a_replaced_file_is_followed_by_a_sync_of_its_folder_and_of_new_ones_above(monkeypatch):
    synced, file = [], Path("new/file")
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append((os.fstat(fd).st_ino, file.exists())))
    write_text(file, "text")
    own, folder, above = (path.stat().st_ino for path in (file, file.parent, Path()))
    assert synced == [(own, False), (folder, True), (above, True)]


def test_a_file_is_written_where_folders_cannot_be_synced(monkeypatch):
    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError("not supported")

    monkeypatch.setattr(os, "fsync", fsync)
    write_text(Path("file"), "text")
    assert Path("file").read_text() == "text"
