import numpy as np
import pytest

from mlf.model.archive import read_arrays, write_arrays

ARRAYS = {
    "small": np.arange(5),
    "large": np.arange(400_000, dtype=np.float32),
    "columns": np.asfortranarray(np.arange(600_000, dtype=np.float64).reshape(3, -1)),
}


def test_large_arrays_are_mapped_and_numpy_reads_the_file(tmp_path):
    write_arrays(path := tmp_path / "arrays.npz", ARRAYS)
    found = read_arrays(path)
    for arrays in (found, dict(np.load(path))):
        np.testing.assert_equal(arrays, ARRAYS)
    assert not found["large"].flags.owndata
    assert found["large"].ctypes.data % 64 == 0


def test_a_mapped_array_outlives_its_file_and_never_changes_it(tmp_path):
    write_arrays(path := tmp_path / "arrays.npz", ARRAYS)
    found = read_arrays(path)
    found["large"][0] = -1
    assert read_arrays(path)["large"][0] == 0
    path.unlink()
    np.testing.assert_array_equal(found["columns"], ARRAYS["columns"])


def test_one_changed_bit_in_a_mapped_array_is_noticed(tmp_path):
    write_arrays(path := tmp_path / "arrays.npz", ARRAYS)
    content = bytearray(path.read_bytes())
    content[1_000_000] ^= 1
    path.write_bytes(content)
    with pytest.raises(ValueError, match="CRC"):
        read_arrays(path)
