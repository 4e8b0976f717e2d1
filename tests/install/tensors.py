"""What the manual promises for PyTorch's CPU tensors. package_test.py runs this beside PyTorch."""

import gc

import numpy as np
import pytest
import torch

import yoke

SOURCE = """kernel void saxpy(float a, global const float *x, global float *y) {
  y[get_global_id(0)] += a * x[get_global_id(0)];
}"""


@pytest.fixture(scope="module")
def runtime():
    with yoke.Runtime() as runtime:
        yield runtime


def test_a_wrapped_tensor_changes_in_place(runtime):
    x, y = torch.arange(4.0), torch.ones(4)
    with runtime.wrap(x) as xs, runtime.wrap(y) as ys:
        runtime.kernel(SOURCE, "saxpy")(4, None, 2, xs, ys).finish()
    assert y.tolist() == [1, 3, 5, 7]


def test_a_wrapped_tensor_keeps_its_memory(runtime):
    tensor = torch.full((1 << 20,), 3.0)
    buffer = runtime.wrap(tensor)
    with pytest.raises(RuntimeError, match="not resizable"):
        tensor.resize_(1 << 21)
    del tensor
    gc.collect()
    assert (buffer.get() == 3).all()


@pytest.mark.parametrize("dtype", [torch.bool, torch.int8, torch.int64, torch.half, torch.cfloat])
def test_a_view_comes_back_as_it_was(runtime, dtype):
    tensor = torch.arange(24).reshape(4, 6).to(dtype)
    for view in tensor, tensor.T, tensor[1:, ::2], tensor[0].expand(3, 6), tensor[:0], tensor[2, 3]:
        back = torch.from_dlpack(runtime.array(view))
        assert back.dtype == dtype
        assert torch.equal(back, view)


def test_a_stream_writes_from_a_tensor_and_reads_into_one(runtime):
    stream, buffer, out = runtime.stream(), runtime.zeros(3, np.float32), torch.zeros(3, 2)
    stream.write(buffer, torch.tensor([1, 2, 3]))
    stream.read(buffer, out[:, 1])
    assert out.tolist() == [[0, 1], [0, 2], [0, 3]]


def test_tensors_are_multiplied_and_factored(runtime):
    blas, c = yoke.Blas(runtime), torch.zeros(2, 2, dtype=torch.double)
    a = torch.tensor([[2, 0], [1, 3]], dtype=torch.double)
    blas.array_gemm(a, a.T, c)
    assert torch.equal(c, a @ a.T)
    blas.array_cholesky(c)
    torch.testing.assert_close(c.tril(), a)


def test_what_has_no_plain_bytes_is_refused(runtime):
    for tensor, reason in [
        (torch.ones(2, requires_grad=True), "detach"),
        (torch.ones(2, dtype=torch.cfloat).conj(), "conjugate"),
        (torch.ones(2, dtype=torch.cfloat).conj().imag, "negative"),
        (torch.ones(2, dtype=torch.bfloat16), "BFloat16"),
    ]:
        for take in runtime.wrap, runtime.array:
            with pytest.raises((RuntimeError, TypeError), match=reason):
                take(tensor)
    halves = torch.ones(2, dtype=torch.bfloat16).view(torch.uint16)
    assert runtime.array(halves).get().tolist() == [0x3F80] * 2
