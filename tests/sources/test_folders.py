from beepi.sources.folders import find_clips


def test_clips_are_found_once_in_order_and_strays_are_left(tmp_path):
    for name in ("b.MP4", "a.h264", "notes.txt", "._a.mp4", "june/c.mkv", ".trash/d.mp4"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "loop").symlink_to(tmp_path)
    clips, problems = find_clips([tmp_path, tmp_path / "b.MP4"])
    assert [str(clip.relative_to(tmp_path)) for clip in clips] == ["a.h264", "b.MP4", "june/c.mkv"]
    assert problems == []


def test_an_empty_folder_is_a_problem_and_a_named_file_is_kept(tmp_path):
    clips, problems = find_clips([tmp_path, tmp_path / "gone.txt"])
    assert clips == [tmp_path / "gone.txt"]
    assert problems == [f"{tmp_path}: no video files in this folder"]


def test_every_kind_of_video_is_found_and_what_is_left_out_is_said(tmp_path):
    videos = [f"a.{suffix}" for suffix in ("265", "3gp", "asf", "dav", "flv", "m2ts", "wmv")]
    bins = ["@Recycle", "@Recently-Snapshot", "#snapshot"]
    for name in (*videos, *(f"{folder}/a.mp4" for folder in bins), "a.jpg", "b.JPG", "a.001", "a", ".a.mp4"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "june").symlink_to(tmp_path)
    notes = []
    assert find_clips([tmp_path], notes.append) == ([tmp_path / name for name in videos], [])
    [note] = notes
    kinds = [".jpg files (2)", "other files (2)", "hidden files and folders (1)", "links to folders (1)"]
    assert set(note.split(": ")[1].split(", ")) == {*kinds, *(f"{folder} folders (1)" for folder in bins)}
    assert find_clips([tmp_path / "@Recycle"])[0] == [tmp_path / "@Recycle/a.mp4"]
