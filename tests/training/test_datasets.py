import io
import shutil
import tarfile
import zipfile

import cv2
import numpy as np
import pytest
from support.pictures import VIDEOS, fill

from beepi.classifiers import InputSpec
from beepi.errors import DataError
from beepi.training.datasets import files, image_cache
from beepi.training.datasets.source import DataSource
from beepi.training.interface import TrainingSettings
from beepi.training.pictures import CIFAR_CLASSES

RGB = InputSpec("rgb")
TWO, THREE = ("bee", "no_bee"), ("bee", "no_bee", "shadow_bee")
LONG, SHORT = ("training", "testing", "validation"), ("train", "test", "valid")


def load(data, spec=RGB, **options):
    return DataSource(TrainingSettings(data, **options)).dataset(spec)


def splits(dataset):
    return dataset.training, dataset.testing, dataset.validation


def videos(dataset):
    return [set(part.crops[:, 0, 0, 0] // 10) for part in splits(dataset)]


def lay_out(root, pattern, split_names, classes=TWO):
    """Split n holds video n alone."""
    for video, split in enumerate(split_names):
        fill(root, [pattern.format(split=split, name=name) for name in classes], [video])
    return root


@pytest.mark.parametrize(
    ("pattern", "split_names", "classes"),
    [
        ("BEE1/{name}_{split}/img0", SHORT, TWO),
        ("BEE1/{split}/{name}/0", LONG, TWO),
        ("BEE2_1S/one_super/{split}/{name}/1", LONG, TWO),
        ("BEE2_2S/two_super/{split}/{name}/a", LONG, TWO),
        ("BEE3/{split}/{name}/a", LONG, THREE),
        ("BEE4/{split}/{name}/a", LONG, TWO),
    ],
)
def test_published_sets_keep_their_splits_and_labels(tmp_path, pattern, split_names, classes):
    name = pattern.partition("/")[0]
    for data in (lay_out(tmp_path, pattern, split_names, classes), tmp_path / name):
        dataset = load(data)
        assert (dataset.name, dataset.classes, dataset.input.span) == (name, classes, 1.5)
        assert videos(dataset) == [{0}, {1}, {2}]
        assert all(np.array_equal(part.crops[:, 2, 0, 0], 25 * part.labels) for part in splits(dataset))


def test_classes_may_lie_above_the_splits(tmp_path):
    dataset = load(lay_out(tmp_path, "my_test/{name}/{split}", ("train", "test", "val"), ("cat", "dog")))
    assert (dataset.classes, dataset.turns, videos(dataset)) == (("cat", "dog"), False, [{0}, {1}, {2}])


def test_a_class_can_be_left_out(tmp_path):
    lay_out(tmp_path, "BEE3/{split}/{name}/a", LONG, THREE)
    dataset = load(tmp_path, without_classes=("shadow_bee",))
    assert (dataset.name, dataset.classes, dataset.training.size) == ("BEE3 without shadow_bee", TWO, 6)
    with pytest.raises(DataError, match="no class shadow to leave out; there are bee, no_bee, shadow_bee"):
        load(tmp_path, without_classes=("shadow",))


def test_with_two_splits_whole_videos_are_carved_out_of_training(tmp_path):
    fill(tmp_path, [f"BEE2Set/{name}_train/img1" for name in TWO])
    fill(tmp_path, [f"BEE2Set/{name}_test/img1" for name in TWO], [20])
    training, testing, validation = videos(load(tmp_path))
    assert (training | testing, len(training), len(testing), validation) == (set(range(VIDEOS)), 8, 2, {20})


def test_the_2017_crops_are_split_anew_by_video(tmp_path):
    dataset = load(fill(tmp_path, ["single_bee_train", "single_bee_test", "no_bee_train", "no_bee_test"]))
    assert (dataset.classes, sum(map(len, videos(dataset)))) == (TWO, VIDEOS)
    assert "share 10 videos, so they are not used" in dataset.origin


@pytest.mark.parametrize("spec", [RGB, InputSpec("grey", 64), InputSpec()], ids=str)
def test_each_split_of_class_folders_has_each_class_in_the_models_shape(tmp_path, spec):
    dataset = load(fill(tmp_path, TWO, side=150), spec)
    assert [(set(part.labels), part.crops.shape[1:]) for part in splits(dataset)] == [
        ({0, 1}, spec.shape)
    ] * 3
    assert (dataset.input, dataset.turns) == (spec, True)


def test_the_seed_decides_which_whole_videos_are_held_out(tmp_path):
    first, again, other = (videos(load(fill(tmp_path, TWO), seed=seed)) for seed in (0, 0, 1))
    assert first == again != other
    assert sum(map(len, first)) == VIDEOS


def test_cifar_reads_alike_from_binary_batches_and_class_folders(tmp_path):
    rng = np.random.default_rng(0)
    (batches := tmp_path / "binary" / "cifar-10-batches-bin").mkdir(parents=True)
    for batch, split, count in (("data_batch_1", "train", 100), ("test_batch", "test", 10)):
        records = rng.integers(0, 256, (count, 3073), np.uint8)
        records[:, 0] = np.arange(count) % 10
        (batches / f"{batch}.bin").write_bytes(records.tobytes())
        for row, record in enumerate(records):
            (folder := tmp_path / "folders" / split / CIFAR_CLASSES[record[0]]).mkdir(
                parents=True, exist_ok=True
            )
            cv2.imwrite(
                str(folder / f"{batch}-{row}.png"), cv2.merge(list(record[1:].reshape(3, 32, 32)[::-1]))
            )
    shutil.make_archive(tmp_path / "official", "gztar", tmp_path / "binary")
    dataset = load(tmp_path / "official.tar.gz")
    assert (dataset.name, dataset.turns) == ("CIFAR-10", False)
    assert [np.bincount(part.labels).tolist() for part in splits(dataset)] == [[8] * 10, [2] * 10, [1] * 10]
    assert np.array_equal(dataset.validation.crops.reshape(10, -1), records[dataset.validation.labels, 1:])
    assert dataset.checksum == load(tmp_path / "folders").checksum
    (batches / "test_batch.bin").write_bytes(records.tobytes()[:-1])
    with pytest.raises(DataError, match=r"test_batch\.bin: damaged"):
        load(batches)


@pytest.mark.parametrize("kind", ["zip", "tar", "xztar"])
def test_an_archive_reads_as_its_folder_and_is_refused_when_cut_short(tmp_path, kind):
    folder = fill(tmp_path / "crops", TWO)
    archive = tmp_path / shutil.make_archive(tmp_path / "packed", kind, tmp_path, "crops")
    assert (load(archive).checksum, load(archive).name) == (load(folder).checksum, "packed")
    archive.write_bytes(archive.read_bytes()[: archive.stat().st_size // 1024 * 512 + 40])
    with pytest.raises(DataError, match="archive"):
        load(archive)


def test_an_archive_over_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_ARCHIVE_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("bee/a.png", bytes(1001))
    with pytest.raises(DataError, match="limit"):
        load(tmp_path / "a.zip")


def test_unpacking_stays_in_its_folder_and_makes_no_links(tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        for name in ("./kept", "../above", str(tmp_path / "absolute")):
            archive.addfile(tarfile.TarInfo(name), io.BytesIO())
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
        archive.addfile(link)
    files.unpack(tmp_path / "a.tar", tmp_path / "out")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.tar", "out"]
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"kept", tmp_path.parts[1]}


def test_what_a_file_manager_leaves_is_passed_over(tmp_path, caplog):
    fill(tmp_path, ("Bee", "no_bee", "__MACOSX/Bee", ".Trash"))
    for name in (".DS_Store", "Bee/._a.png", "Bee/Thumbs.db", "Bee/empty.png", "Bee/old.png/notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "Bee" / "link.png").symlink_to(tmp_path / "gone.png")
    dataset = load(tmp_path)
    assert (dataset.classes, sum(part.size for part in splits(dataset))) == (TWO, 60)
    assert ["empty.png" in record.message for record in caplog.records if record.levelname == "WARNING"] == [
        True
    ]


@pytest.mark.parametrize(
    ("gone", "cause"),
    [
        (["validation"], "the validation split is missing"),
        (["training"], "the training split is missing"),
        (["testing/no_bee"], "the testing split has no readable pictures of no_bee"),
        ([f"{split}/shadow_bee" for split in LONG], "no readable pictures of shadow_bee"),
    ],
)
def test_a_missing_split_or_class_is_named(tmp_path, gone, cause):
    lay_out(tmp_path, "BEE3/{split}/{name}/a", LONG, THREE)
    for folder in gone:
        shutil.rmtree(tmp_path / "BEE3" / folder)
    with pytest.raises(DataError, match=cause):
        load(tmp_path)


@pytest.mark.parametrize(
    ("folders", "cause"),
    [
        ((), "two or more class folders"),
        (("bee/monday", "bee/tuesday"), "two or more class folders"),
        (("train/bee", "train/no_bee"), "testing or validation split is missing"),
    ],
)
def test_too_few_classes_or_splits_are_refused(tmp_path, folders, cause):
    with pytest.raises(DataError, match=cause):
        load(fill(tmp_path, folders))


def test_a_class_too_small_to_hold_out_is_named(tmp_path):
    with pytest.raises(DataError, match="too few pictures of wasp"):
        load(fill(fill(tmp_path, TWO), ["wasp"], [0], frames=1))


def test_a_class_without_a_readable_picture_is_named(tmp_path):
    (fill(tmp_path, TWO) / "wasp").mkdir()
    (tmp_path / "wasp" / "a.png").touch()
    with pytest.raises(DataError, match="no readable pictures of wasp"):
        load(tmp_path)


def test_the_cache_saves_decoding_until_it_is_damaged_or_the_data_changes(tmp_path, monkeypatch):
    data, cache = fill(tmp_path / "crops", TWO), tmp_path / "cache"
    first = load(data, cache=cache)
    with monkeypatch.context() as patch:
        patch.delattr(image_cache, "decode_image")
        assert load(data, cache=cache).checksum == first.checksum
    next(cache.iterdir()).write_bytes(b"PK\3\4")
    assert load(data, cache=cache).checksum == first.checksum
    assert load(fill(data, THREE), cache=cache).classes == THREE


def test_simulated_crops_are_marked_and_have_a_dark_bee_in_the_middle():
    dataset = load(None, InputSpec("grey", 64), crops=200)
    crops, labels, _ = dataset.training
    middles = crops[:, 0, 24:40, 24:40].mean(axis=(1, 2))
    assert (dataset.simulated, [part.size for part in splits(dataset)]) == (True, [200, 50, 50])
    assert np.median(middles[labels == 0]) < 0.8 * np.median(middles[labels == 1])
