"""A BERT-family encoder whose one output is the logit of stress, and its int8 graph."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel

from stresslens_exporters.graphs import check_error
from stresslens_exporters.torch_export import to_int8_onnx
from stresslens_models.manifest import Calibration
from stresslens_models.runtime import Session
from stresslens_models.text import CHUNK_TOKENS, LOGIT

INPUT = f"int64 tokens (1, up to {CHUNK_TOKENS + 2}), from stresslens_models.text.Chunker."
UNCALIBRATED = Calibration(bias=0, weights={LOGIT: 1})


class TextNet(nn.Module):
    def __init__(self, encoder: str) -> None:
        super().__init__()
        config = AutoConfig.from_pretrained(encoder)
        # Dropout inside attention rules out PyTorch's fused kernel on a CPU.
        config.attention_probs_dropout_prob = 0.0
        self.encoder = AutoModel.from_pretrained(encoder, config=config)
        # Most words never occur in training. Frozen, they stay beside their synonyms that do.
        self.encoder.embeddings.requires_grad_(False)
        self.head = nn.Linear(config.hidden_size, 1)

    def forward(self, tokens: Tensor, mask: Tensor | None = None) -> Tensor:
        """Return logits (n,) for token ids (n, length). `mask` is 0 where a token is padding."""
        states = self.encoder(input_ids=tokens, attention_mask=mask).last_hidden_state
        logits: Tensor = self.head(states).float().squeeze(-1)
        return logits.mean(1) if mask is None else (logits * mask).sum(1) / mask.sum(1)


def write_graph(network: TextNet, texts: Sequence[Tensor], graph: Path, limit: float) -> float:
    """Write the graph, check it on the tokenised `texts`, and return its mean error."""
    # PyTorch's fused attention exports with guards for masked rows, which a lone text never has.
    network.encoder.set_attn_implementation("eager")
    to_int8_onnx(network, graph, (texts[0][None], {1: "length"}))
    return check_mean_error(network, texts, graph, limit)


@torch.no_grad()
def check_mean_error(network: TextNet, texts: Sequence[Tensor], graph: Path, limit: float) -> float:
    """The mean error is what is checked, because int8 can move a single score by a fifth."""
    session, errors = Session(graph), []
    for tokens in texts:
        served = torch.from_numpy(session(tokens[None].numpy())[0])
        errors.append(abs((network(tokens[None]).sigmoid() - served.sigmoid()).item()))
    check_error(error := float(np.mean(errors)), limit)
    return error
