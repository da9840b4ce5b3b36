import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from kerasimpute.core.parallel import one_blas_thread


def blas_threads():
    return [one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"]


def test_the_callers_blas_threads_come_back_when_the_last_job_ends_or_fails():
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        with pytest.raises(ZeroDivisionError), one_blas_thread:
            with one_blas_thread:
                assert 1 in blas_threads()
            assert 1 in blas_threads()
            raise ZeroDivisionError
        assert blas_threads() == before
