"""WordCNN and WordLSTM, as in Jin et al. 2020 (TextFooler), up to their pooled features.

`forward` takes a padded batch and serves training. `compile_for` gives the same function for lists
of token numbers, several times faster, by multiplying each word with the input weights in advance.
In neither does padding change a text's features.
"""

import numpy as np
import torch
from torch import nn
from torch.nn.functional import embedding_bag, pad

FEATURES = 300


class WordCNN(nn.Module):
    KERNELS = (3, 4, 5)
    TAPS = max(KERNELS)
    CHUNK = 512  # Windows summed at once: few enough to stay in the CPU's cache.

    def __init__(self, dimensions):
        super().__init__()
        filters = FEATURES // len(self.KERNELS)
        # Every text gets a window of padding alone, so more padding cannot change the maximum.
        self.convolutions = nn.ModuleList(
            nn.Conv1d(dimensions, filters, width, padding=width) for width in self.KERNELS
        )

    def forward(self, vectors, lengths):
        channels = vectors.transpose(1, 2)
        return torch.cat([conv(channels).max(2).values for conv in self.convolutions], 1).relu()

    def compile_for(self, table):
        taps = self.TAPS
        weight = torch.cat([pad(c.weight, (0, taps - c.kernel_size[0])) for c in self.convolutions])
        bias = torch.cat([conv.bias for conv in self.convolutions])
        # Row taps * word + tap is what the word adds to every filter from that place in a window.
        projections = (table @ weight.permute(1, 2, 0).flatten(1)).view(-1, FEATURES)
        gap, offsets = [0] * taps, np.arange(taps)

        def features(texts):
            stream, edges = [], [0]
            for text in texts:
                stream += gap
                stream += text
                edges.append(len(stream))
            rows = np.array(stream + gap) * taps
            windows = torch.from_numpy(
                np.lib.stride_tricks.sliding_window_view(rows, taps) + offsets
            )
            pooled = torch.empty(len(texts), FEATURES)
            first = last = 0
            for i, out in enumerate(pooled):
                start, end = edges[i : i + 2]
                if end > last:
                    first, last = start, max(end, start + self.CHUNK)
                    sums = embedding_bag(windows[first:last], projections, mode="sum")
                torch.amax(sums[start - first : end - first], 0, out=out)
            return (pooled + bias).relu()

        return features


class WordLSTM(nn.Module):
    HIDDEN = FEATURES // 2

    def __init__(self, dimensions):
        super().__init__()
        # Two one-way layers, because packed sequences train slowly on a CPU.
        self.directions = nn.ModuleList(
            nn.LSTM(dimensions, self.HIDDEN, batch_first=True) for _ in range(2)
        )

    def forward(self, vectors, lengths):
        mirror = lengths[:, None] - 1 - torch.arange(vectors.shape[1])
        backward = vectors[torch.arange(len(vectors))[:, None], mirror]
        states = [lstm(x)[0] for lstm, x in zip(self.directions, (vectors, backward), strict=True)]
        return torch.cat(states, 2).masked_fill(mirror[..., None] < 0, -1).max(1).values

    def compile_for(self, table):
        size = self.HIDDEN
        # tanh(x) = 2 sigmoid(2x) - 1, so one sigmoid serves all four gates.
        scale = torch.tensor([1, 1, 2, 1]).repeat_interleave(size)
        projections = torch.cat(
            [
                torch.addmm(d.bias_ih_l0 + d.bias_hh_l0, table, d.weight_ih_l0.T).mul_(scale)
                for d in self.directions
            ]
        )
        recurrent = torch.stack([d.weight_hh_l0.T * scale for d in self.directions])

        def features(texts):
            lengths = np.array([len(text) for text in texts])
            order = np.argsort(-lengths)  # Longest first: the texts still being read are a prefix.
            steps = np.zeros((lengths.max(), 2, len(texts)), np.int64)
            for column, i in enumerate(order):
                steps[: lengths[i], 0, column] = texts[i]
                steps[: lengths[i], 1, column] = steps[lengths[i] - 1 :: -1, 0, column]
            steps[:, 1] += len(table)
            hidden, cell = torch.zeros(2, 2, len(texts), size)
            pooled = best = torch.full_like(hidden, -1)
            active_counts = (lengths > np.arange(len(steps))[:, None]).sum(1).tolist()
            for rows, n in zip(torch.from_numpy(steps), active_counts, strict=True):
                if n < best.shape[1]:
                    hidden, cell, best = hidden[:, :n], cell[:, :n], best[:, :n]
                gates = (
                    torch.embedding(projections, rows[:, :n]).baddbmm_(hidden, recurrent).sigmoid_()
                )
                input_gate, forget_gate, new, output_gate = gates.chunk(4, 2)
                cell = (forget_gate * cell).addcmul_(input_gate, new, value=2).sub_(input_gate)
                hidden = (cell * 2).sigmoid_().mul_(output_gate).mul_(2).sub_(output_gate)
                torch.maximum(best, hidden, out=best)
            return torch.cat(tuple(pooled), 1)[order.argsort()]

        return features
