from closecall.forecasters.neural import device


def test_two_runs_can_share_a_gpu_and_small_fits_keep_off_it(monkeypatch):
    monkeypatch.setattr(device.os, "environ", {"XLA_FLAGS": "the user's"})
    device.prepare_jax()
    assert device.os.environ == {"XLA_FLAGS": "the user's", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    monkeypatch.setattr(device.jax, "devices", lambda platform: [platform or "gpu"])
    assert [device.choose_device(each) for each in (10**6, 10**10)] == ["cpu", "gpu"]
