"""Calls on a stream that is being captured, over the stand-in driver.

A wait, a copy from the host or a join with another stream would spoil a real capture, so the tests
look for none in the stream's commands.
"""

import numpy as np
from simulated_cuda import run

import blas_ext as bx


def test_calls_are_captured_as_launches_alone():
    def capture():
        import cupy
        import stand_in

        stand_in.skip_compiling()
        values = [np.full((2, 3), i, np.float32) + np.eye(2, 3, dtype="f4") for i in range(20)]
        pieces = [cupy.asarray(each) for each in values]
        cupy.current_streams[0] = 77
        bx.concatenate(pieces)
        assert "0 upload 77" in stand_in.take_commands()

        stand_in.variable("captured_stream").value = 77
        joined = bx.concatenate(pieces)
        assert np.array_equal(joined.get(), np.concatenate(values))
        assert stand_in.take_commands() == ["0 launch 77"] * 20

        group = bx.row_major.imatcopy_batch_group
        first = group(None, "N", [2], [3], [2], pieces, [3], [3], [20])
        bx.row_major.imatcopy(None, "N", 2, 3, 1, pieces[0], 3, 3, [first])
        for piece, before in zip(pieces, values, strict=True):
            assert np.array_equal(piece.get(), 2 * before)
        allowed = {"0 launch 77", "0 mark 77", "0 hold 77 77"}
        assert set(stand_in.take_commands()) <= allowed

    run(capture)


def test_what_cannot_be_captured_says_so_before_any_command():
    def refuse():
        from types import SimpleNamespace

        import cupy
        import pytest
        import stand_in

        def scale(ab, after=()):
            return bx.row_major.imatcopy(None, "N", 2, 2, 2, ab, 2, 2, after)

        def refused(call, *arguments):
            stand_in.take_commands()
            with pytest.raises(bx.DeviceError, match="captured in a CUDA graph"):
                call(*arguments)
            assert stand_in.take_commands() == []

        stand_in.skip_compiling()
        a, host = cupy.asarray(np.ones(4)), np.ones(4)
        cupy.current_streams[0] = 77
        outside = scale(a)
        stand_in.variable("captured_stream").value = 77
        inside = scale(a)
        refused(inside.wait)
        refused(scale, a, [outside])
        # The graph would go on writing to scratch that CuPy's pool had given to another array.
        wide = cupy.asarray(np.ones((96, 160), "float32"))
        refused(lambda: bx.imatcopy(wide, trans="T"))
        refused(bx.norm, cupy.asarray(np.ones((1000, 1000), "float32")))
        interface = host.__array_interface__ | {"stream": 77}
        refused(scale, SimpleNamespace(__cuda_array_interface__=interface))
        stand_in.variable("captured_stream").value = 0
        refused(scale, a, [inside])
        assert (a.get()[0], host[0]) == (4, 1)

    run(refuse)
