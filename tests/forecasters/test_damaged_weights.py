"""A damaged scorer, pretrained network or saved ranking is refused, or gives what the sound one gives."""

import pandas as pd
import pytest

import closecall
from tests.support.fuzzing import fuzz, spliced
from tests.support.samples import bars

POSTS = pd.DataFrame(
    {"text": [f"{day}日{word}" for day in range(30) for word in ("鲲鲲", "咕咕")], "label": [1, -1] * 30}
)


def list_stocks():
    return pd.concat([bars("strong", 200, seed).assign(symbol=f"60000{seed}.SH") for seed in range(3)]).reset_index()


def scorer(path):
    closecall.sentiment(POSTS, save=path)
    return lambda: closecall.sentiment(POSTS["text"].tolist(), model=str(path)).rows


def network(path):
    closecall.pretrain(list_stocks(), path, model="rnn", end="2024-10-31", settings={"epochs": 1, "seeds": 1})
    return lambda: closecall.forecast(bars(days=200), "rnn", settings={"weights": path, "epochs": 0}).forecast


def ranking(path):
    closecall.rank(list_stocks(), save=path)
    return lambda: closecall.rank(list_stocks(), load=path).today


@pytest.mark.parametrize("save", [scorer, network, ranking])
def test_fuzz_damaged_weights(save, tmp_path):
    use = save(path := tmp_path / "weights")
    sound, expected = path.read_bytes(), use()

    def attempt(rng):
        # Half of the damage goes to the header, which is a small part of the file.
        at = rng.randrange(rng.choice([900, len(sound)]))
        path.write_bytes(rng.choice([spliced(rng, sound), sound[:at] + bytes([sound[at] ^ 0x45]) + sound[at + 1 :]]))
        pd.testing.assert_frame_equal(use(), expected)

    fuzz(save.__name__, 12, attempt)
    path.write_bytes(sound[:-1])
    with pytest.raises(closecall.CloseCallError, match="weights"):
        use()
