"""Converted checkpoints, and the cache that holds them."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from tokenizers import Tokenizer

from trishield.domain.errors import Misconfigured
from trishield.inference import downloads
from trishield.inference.encoder import Encoder, EncoderDecoder, prepare
from trishield.inference.semantics import ENTAILMENT_MODEL
from trishield.inference.unigram import UnigramTokenizer
from trishield.panel import build_panel
from trishield.panel.settings import MemberSettings

BERT = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 128}
T5 = {"d_model": 64, "d_kv": 16, "d_ff": 128, "num_layers": 2, "num_heads": 4}
DEBERTA_V3 = {"relative_attention": True, "share_att_key": True, "position_biased_input": False, "position_buckets": 64}
DEBERTA_V3 |= {"pos_att_type": ["p2c", "c2p"], "norm_rel_ebd": "layer_norm"}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "cache_folder", lambda: tmp_path / "cache")
    return tmp_path / "cache"


def checkpoint(folder, head, kind, **config):
    """A small model with random weights, saved as a user's own would be."""
    transformers = pytest.importorskip("transformers")
    transformers.set_seed(0)
    model = getattr(transformers, head).from_config(transformers.AutoConfig.for_model(kind, vocab_size=300, **config))
    model.save_pretrained(folder)
    vocabulary = {str(number): number for number in range(300)}
    words = {"type": "WordLevel", "vocab": vocabulary, "unk_token": "0"}
    (folder / "tokenizer.json").write_text(json.dumps({"model": words, "pre_tokenizer": {"type": "WhitespaceSplit"}}))
    return model.eval()


def error(found, expected):
    expected = expected.detach().numpy()
    return np.linalg.norm(found - expected) / np.linalg.norm(expected - expected.mean())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "config"),
    [
        ("bert", BERT),
        ("roberta", BERT | {"type_vocab_size": 1}),
        ("xlm-roberta", BERT),
        ("electra", BERT | {"embedding_size": 32}),
        ("distilbert", {"dim": 64, "n_layers": 2, "n_heads": 4, "hidden_dim": 128}),
        ("deberta-v2", BERT | DEBERTA_V3),
    ],
)
def test_an_extractive_reader_gives_what_its_checkpoint_does(tmp_path, cache, kind, config):
    model = checkpoint(tmp_path / "m", "AutoModelForQuestionAnswering", kind, initializer_range=0.1, **config)
    import torch

    ids, types = list(range(5, 205)), [0] * 20 + [int(kind in ("bert", "electra"))] * 180
    inputs = {"token_type_ids": torch.tensor([types])} if any(types) else {}
    expected = model(torch.tensor([ids]), **inputs)
    starts, ends = Encoder(str(tmp_path / "m"), 512).run(ids, types).T
    assert max(error(starts, expected.start_logits[0]), error(ends, expected.end_logits[0])) < 0.06


@pytest.mark.slow
@pytest.mark.parametrize("config", [{}, {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}])
def test_t5_gives_what_its_checkpoint_does(tmp_path, cache, config):
    model = checkpoint(tmp_path / "m", "AutoModelForSeq2SeqLM", "t5", **T5, **config)
    import torch

    ids, reply = list(range(5, 205)), list(range(30))
    step = EncoderDecoder(str(tmp_path / "m"), 512).read(" ".join(map(str, ids)))
    expected = model(torch.tensor([ids]), decoder_input_ids=torch.tensor([reply])).logits[0]
    assert error(np.array([step(token) for token in reply]), expected) < 0.06


@pytest.mark.slow
def test_sentencepiece_gives_the_ids_of_the_models_own_tokenizer():
    folder = prepare(ENTAILMENT_MODEL)
    ours, theirs = UnigramTokenizer(folder, 32), Tokenizer.from_file(str(folder / "tokenizer.json"))
    theirs.enable_truncation(32)
    texts = ["", " Zoë's  ﬁrst\tｃａｆé: 25 €, 東京 ☃", "Rooms have desks. " * 5, "Staff may work remotely. " * 20]
    for pair in [(first, second) for first in texts for second in texts[1:]]:
        assert ours.encode(*pair) == theirs.encode(*pair).ids
    assert ours.encode("a [SEP] b").count(theirs.token_to_id("[SEP]")) == 1


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (None, "has no config.json"),
        ({"architectures": ["LlamaForCausalLM"]}, "neither an extractive"),
        ({"architectures": ["AlbertForQuestionAnswering"], "model_type": "albert"}, "is not a BERT"),
        ({"architectures": ["T5ForConditionalGeneration"], "model_type": "t5"}, "has no tokenizer.json"),
    ],
)
def test_a_reader_that_cannot_run_is_refused_at_the_start(tmp_path, cache, config, message):
    (folder := tmp_path / "m").mkdir()
    if config:
        (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(Misconfigured, match=message):
        build_panel([MemberSettings(provider="embedded", model=str(folder))])


def test_a_file_is_made_once_and_is_never_seen_in_part(cache):
    writes = []

    def write(path):
        writes.append(path)
        with path.open("w") as file:
            file.writelines("x" for _ in range(200_000))

    (cache / "f.partial").mkdir(parents=True)  # left by a process that was killed
    with ThreadPoolExecutor(4) as pool:
        sizes = set(pool.map(lambda _: downloads.made_once("f", write).stat().st_size, range(4)))
    assert (len(writes), sizes) == (1, {200_000})


def test_a_cache_that_cannot_be_written_is_done_without(cache):
    cache.touch(mode=0o444)
    assert downloads.derived("f", lambda: b"made").read_bytes() == b"made"


def test_the_demo_imports_no_torch_and_the_default_panel_needs_no_model_until_it_is_asked(tmp_path):
    probe = (
        "import sys, trishield.cli.demo, trishield.inference.graphs, trishield.inference.unigram;"
        "from trishield.panel import build_panel; assert len(build_panel(None)) == 3; print(*sys.modules)"
    )
    env = os.environ | {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    loaded = subprocess.check_output([sys.executable, "-c", probe], env=env, text=True).split()
    assert {"torch", "transformers", "sentence_transformers"}.isdisjoint(loaded)
