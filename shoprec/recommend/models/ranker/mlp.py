"""The ranker: score = w·x + v·relu(Wx + b), trained with a softmax cross-entropy loss over each user's candidates.

w is initialized at `PRIOR_WEIGHTS` and regularized toward them, so a shop with few examples stays close to the prior.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from shoprec.recommend.models.ranker.training_data import TrainingBatch
from shoprec.recommend.numeric.arrays import FloatArray, IntArray
from shoprec.recommend.numeric.jit import compile_kernel

PRIOR_WEIGHTS = {
    "popularity/new_users_4d": 0.3,
    "popularity/new_users": 0.3,
    "popularity/recent": 0.1,
    "popularity/all_time": 0.2,
    "item/external_review_count": 0.1,
    "item/grade": 0.3,
    "item/negative_rate": -1.0,
    "recent/uniform": 0.3,
    "recent/time_decay": 0.2,
    "window/time_decay": 0.1,
    "sequential/position_decay": 0.3,
    "two_hop/time_decay": 0.2,
    "text/time_decay": 0.2,
    "terms/exact/time_decay": 1.0,
    "user_svd/audience/uniform": 1.0,
    "transition_svd/item/position_decay": 1.0,
    "price/deviation": -0.2,
    "repeat/in_history": 0.5,
    "repeat/decay_60d": 1.0,
    "purchase/repurchase_rate": 2.0,
    "browse/decay_15d": 0.5,
    "browse/cart_count": 0.5,
}
HIDDEN_UNITS = 32
SCORING_CHUNK_SIZE = 2048  # candidates scored at a time, to fit in the CPU cache
EPOCHS, MIN_STEPS, MAX_STEPS = 6, 150, 900
MAX_ENSEMBLE_SIZE = 2
PRIOR_STRENGTH = 60  # with this many training users, the learned correction to the prior has weight 1/2
LINEAR_L2_PENALTY, HIDDEN_L2_PENALTY = 120, 10
SPLIT_DECAY = 0.9  # the weight of a split relative to the next more recent one


class OptimizerSettings(NamedTuple):
    """The settings of Adam."""

    minibatch_size: int = 64  # users or queries
    learning_rate: float = 0.01


DEFAULT_OPTIMIZER = OptimizerSettings()


@dataclass(frozen=True)
class MlpRanker:
    """A linear model plus one hidden ReLU layer."""

    linear: FloatArray
    hidden: FloatArray  # units × features
    bias: FloatArray
    output: FloatArray

    @classmethod
    def from_linear_weights(cls, feature_names: list[str], weights: dict[str, float]) -> Self:
        linear, empty = np.array([weights.get(name, 0) for name in feature_names], np.float32), np.zeros(0, np.float32)
        return cls(linear, empty.reshape(0, len(feature_names)), empty, empty)

    @classmethod
    def from_ensemble(cls, members: list[Self]) -> Self:
        hidden, bias, output = (
            np.concatenate([getattr(member, name) for member in members]) for name in ("hidden", "bias", "output")
        )
        return cls(np.mean([member.linear for member in members], axis=0), hidden, bias, output / len(members))

    @cached_property
    def input_weights(self) -> FloatArray:
        """`hidden` with `linear` as a last row, so that one product computes both."""
        return np.vstack([self.hidden, self.linear], dtype=np.float32)

    def score(self, features: FloatArray) -> FloatArray:
        """Compute logits. The first axis of `features` is the feature axis."""
        x = features.reshape(len(features), -1)
        scores = np.empty(x.shape[1], np.float32)
        for start in range(0, len(scores), SCORING_CHUNK_SIZE):
            inputs = x[:, start : start + SCORING_CHUNK_SIZE].astype(np.float32, copy=False)
            _compute_outputs(self.input_weights @ inputs, self.bias, self.output, scores[start:])
        return scores.reshape(features.shape[1:])


@compile_kernel
def _compute_outputs(products: FloatArray, bias: FloatArray, output: FloatArray, scores: FloatArray) -> None:
    """Write the logits to the start of `scores`. `products` is `input_weights` times the features."""
    for column in range(products.shape[1]):
        scores[column] = products[-1, column]
    for unit in range(len(bias)):
        values, unit_bias, weight = products[unit], bias[unit], output[unit]
        for column in range(len(values)):
            scores[column] += weight * max(values[column] + unit_bias, np.float32(0))


@dataclass(frozen=True)
class TrainingSample:
    """The positive candidates and sampled negative candidates of each user who has a positive one."""

    x: FloatArray  # rows × features
    gains: FloatArray
    offsets: FloatArray  # the log of the row's inverse sampling probability
    sizes: IntArray  # rows per user

    @classmethod
    def from_batch(cls, batch: TrainingBatch, rng: np.random.Generator) -> Self:
        is_positive = batch.gains > 0
        ranks = np.arange(1, is_positive.shape[1] + 1)
        probabilities = np.where(is_positive, 1, np.minimum(13 / ranks**0.85 + 0.08, 1))
        is_sampled = batch.candidate_mask & (rng.random(is_positive.shape) < probabilities)
        is_sampled &= is_positive.any(axis=1, keepdims=True)
        x = batch.features.reshape(len(batch.feature_names), -1).T[is_sampled.ravel()]
        sizes = is_sampled.sum(axis=1)
        return cls(x, batch.gains[is_sampled], -np.log(probabilities[is_sampled], dtype=np.float32), sizes[sizes > 0])


def train_ranker(
    splits: list[list[TrainingSample]],
    feature_names: list[str],
    rng: np.random.Generator,
    prior_weights: dict[str, float] = PRIOR_WEIGHTS,
    optimizer: OptimizerSettings = DEFAULT_OPTIMIZER,
) -> MlpRanker:
    """Train on `splits`, latest first. To reduce variance, as many fits as `MAX_STEPS` allows are averaged."""
    prior = MlpRanker.from_linear_weights(feature_names, prior_weights)
    samples = [sample for split in splits for sample in split]
    if not any(len(sample.sizes) for sample in samples):
        return prior
    x = np.concatenate([sample.x for sample in samples], dtype=np.float32)
    offsets = np.concatenate([sample.offsets for sample in samples]) + x @ prior.linear
    gains = np.concatenate([sample.gains * SPLIT_DECAY**age for age, split in enumerate(splits) for sample in split])
    sizes = np.concatenate([sample.sizes for sample in samples])
    subsample = x[:: len(x) // 20_000 + 1]
    center, scale = subsample.mean(axis=0), subsample.std(axis=0) + 0.05
    x -= center
    x /= scale

    steps = min(max(EPOCHS * len(sizes) // optimizer.minibatch_size, MIN_STEPS), MAX_STEPS)
    training_set, member_count = TrainingSample(x, gains, offsets, sizes), min(MAX_STEPS // steps, MAX_ENSEMBLE_SIZE)
    ensemble = MlpRanker.from_ensemble([_run_adam(training_set, steps, optimizer, rng) for _ in range(member_count)])
    hidden, learned_share = ensemble.hidden / scale, len(sizes) / (len(sizes) + PRIOR_STRENGTH)
    linear = prior.linear + learned_share * ensemble.linear / scale
    return MlpRanker(linear, hidden, ensemble.bias - hidden @ center, learned_share * ensemble.output)


def _run_adam(sample: TrainingSample, steps: int, optimizer: OptimizerSettings, rng: np.random.Generator) -> MlpRanker:
    """Minimize the loss with Adam, on minibatches of users."""
    feature_count, sizes = sample.x.shape[1], sample.sizes
    starts, total_gain = sizes.cumsum() - sizes, float(sample.gains.sum())
    hidden = rng.standard_normal((feature_count, HIDDEN_UNITS), np.float32) * (0.5 / feature_count**0.5)
    output = rng.standard_normal(HIDDEN_UNITS, np.float32) * 0.05
    linear, bias = np.zeros(feature_count, np.float32), np.zeros(HIDDEN_UNITS, np.float32)
    parameters = linear, hidden, bias, output
    l2_penalties = LINEAR_L2_PENALTY, HIDDEN_L2_PENALTY, 0, HIDDEN_L2_PENALTY
    gradient_means = [np.zeros_like(parameter) for parameter in parameters]
    squared_means = [np.zeros_like(parameter) for parameter in parameters]
    for step in range(1, steps + 1):
        batch = rng.integers(len(sizes), size=min(optimizer.minibatch_size, len(sizes)))
        batch_sizes = sizes[batch]
        batch_starts = batch_sizes.cumsum() - batch_sizes
        rows = np.repeat(starts[batch] - batch_starts, batch_sizes) + np.arange(batch_sizes.sum())
        inputs, gains = sample.x.take(rows, axis=0), sample.gains[rows]
        activations = np.maximum(inputs @ hidden + bias, 0)
        scores = inputs @ linear + activations @ output + sample.offsets[rows]
        odds = np.exp(np.maximum(scores - np.repeat(np.maximum.reduceat(scores, batch_starts), batch_sizes), -30))
        normalizers = np.add.reduceat(gains, batch_starts) / np.add.reduceat(odds, batch_starts)
        score_gradients = odds * np.repeat(normalizers, batch_sizes) - gains
        score_gradients *= len(sizes) / len(batch)
        relu_mask = (activations > 0).astype(np.float32)
        loss_gradients = (
            score_gradients @ inputs,
            inputs.T @ (relu_mask * score_gradients[:, None]) * output,
            score_gradients @ relu_mask * output,
            score_gradients @ activations,
        )
        rate = optimizer.learning_rate * min(1, 2 * (1 - step / steps) + 0.01)
        rate *= (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        for parameter, loss_gradient, l2_penalty, gradient_mean, squared_mean in zip(
            parameters, loss_gradients, l2_penalties, gradient_means, squared_means, strict=True
        ):
            gradient = (loss_gradient + l2_penalty * parameter) / total_gain
            gradient_mean += 0.1 * (gradient - gradient_mean)
            squared_mean += 0.01 * (gradient**2 - squared_mean)
            parameter -= rate * gradient_mean / (np.sqrt(squared_mean) + 1e-6)
            parameter[np.abs(parameter) < 1e-9] = 0  # an inactive unit would decay to slow subnormal values
    return MlpRanker(linear, hidden.T, bias, output)
