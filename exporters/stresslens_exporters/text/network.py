"""A BERT-family encoder with one output: the logit of stress."""

from torch import Tensor, nn
from transformers import AutoConfig, AutoModel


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
