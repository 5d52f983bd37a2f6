import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from bayes_lecture.threads import one_blas_thread


def blas_threads():
    return {x["num_threads"] for x in threadpool_info() if x["user_api"] == "blas"}


def test_the_users_blas_threads_come_back_after_an_error():
    def fail_inside():
        with one_blas_thread():
            with one_blas_thread():
                pass
            raise ValueError(blas_threads())

    with pytest.raises(ValueError, match=r"^\{1\}$"):
        fail_inside()
    with threadpool_limits(2, "blas"):
        with pytest.raises(ValueError, match=r"^\{1\}$"):
            fail_inside()
        assert blas_threads() == {2}
