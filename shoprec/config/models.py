"""`[recommend]`: which model fills the lists, and each model's own settings."""

from typing import Literal

from pydantic import Field

from shoprec.config.section import Section

ModelName = Literal["auto", "item-cf", "svm-cf", "lfm", "lfm-cf", "one-class", "popular"]
Weighting = Literal["ZW", "FW", "UW", "COW", "POW", "TCOW", "TPOW"]


class ItemCfSettings(Section):
    """Settings of `item-cf` and `svm-cf`."""

    neighbors: int = Field(default=50, ge=1, le=1000)


class LfmSettings(Section):
    """Settings of `lfm` and `lfm-cf`."""

    variant: Literal["biased", "baseline", "funk", "truncated"] = "biased"
    factors: int = Field(default=10, ge=1, le=512)
    epochs: int = Field(default=30, ge=0, le=1000)
    learning_rate: float = Field(default=0.0102, ge=0, le=1)
    regularization: float = Field(default=0.0064, ge=0)


class LfmCfSettings(Section):
    """Settings of the neighbor step of `lfm-cf`."""

    neighbors: int = Field(default=45, ge=1, le=1000)


class OneClassSettings(Section):
    """Settings of `one-class`."""

    factors: int = Field(default=64, ge=1, le=512)
    iterations: int = Field(default=15, ge=1, le=1000)
    weighting: Weighting = "UW"
    unseen_weight: float = Field(default=0.1, gt=0, le=1)
    regularization: float = Field(default=2.0, ge=1e-4, le=1e6)
    groups: bool = True
    group_regularization: float = Field(default=2.0, ge=1e-4, le=1e6)
    decile_regularization: float = Field(default=200.0, ge=1e-4, le=1e6)
    half_life_days: float = Field(default=365, gt=0)
    memory_days: float = Field(default=60, gt=0)
    life_cycle_days: float = Field(default=28, gt=0)
    solver: Literal["als", "non-negative"] = "als"
    neighbors: int = Field(default=0, ge=0, le=1000)


class RecommendSettings(Section):
    """The `[recommend]` section."""

    model: ModelName = "auto"
    also: tuple[ModelName, ...] = ()
    top_n: int = Field(default=15, ge=1, le=200)
    repeats: Literal["auto", "allow", "never"] = "auto"
    seed: int = Field(default=0, ge=0)
    dask_scheduler: str | None = Field(default=None, min_length=1)
    item_cf: ItemCfSettings = Field(default_factory=ItemCfSettings)
    lfm: LfmSettings = Field(default_factory=LfmSettings)
    lfm_cf: LfmCfSettings = Field(default_factory=LfmCfSettings)
    one_class: OneClassSettings = Field(default_factory=OneClassSettings)
