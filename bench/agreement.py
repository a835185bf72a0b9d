"""The check that a peer computes what we do."""

import numpy as np

CHUNK = 1 << 20  # results can fill much of the memory


def check_agreement(call, result, expected):
    result = np.asarray(call.convert(result) if call.convert else result)
    np.testing.assert_equal(result.shape, expected.shape, err_msg=call.label)
    result, expected = result.reshape(-1), expected.reshape(-1)
    for start in range(0, expected.size, CHUNK):
        np.testing.assert_allclose(
            result[start : start + CHUNK],
            expected[start : start + CHUNK],
            rtol=call.tolerance,
            atol=call.tolerance,
            err_msg=f"{call.label} disagrees with simfuse",
        )
