"""Stage 1: the static tactile encoder, trained in UniVTAC's way to reconstruct what one frame shows."""

import numpy as np
import torch

from rate_policy.networks.resnet import TactileEncoder
from rate_policy.networks.risk import mlp
from rate_training.dataset import Dataset
from rate_training.decoders import ImageDecoder, rgb_target
from rate_training.losses import squared_error
from rate_training.settings import Settings
from rate_training.stages.base import Stage

_WEIGHTS = {"rgb": 1.0, "depth": 0.5, "shear": 0.5, "pose": 0.5, "shading": 0.5}
_SCALE_FLOOR = 0.01  # millimetres, or half-widths of the pad
_SHADING_CELLS, _SHADING_FLOOR = 4, 0.2 / 255  # a cell spans several markers, so that their motion averages out


class StaticStage(Stage):
    """Reconstructs the image and the depth, and regresses the markers' shear and the contact pose, if known.

    Without depth it regresses the gel's coarse shading instead. Nothing else would teach it how hard a pad is pressed.
    """

    def __init__(self, data: Dataset, settings: Settings, encoder: TactileEncoder) -> None:
        super().__init__(data, settings.static)
        features, self._size = settings.network.tactile.features, settings.decoder.size
        self.encoder = encoder
        self.rgb_head = ImageDecoder(features, 3, settings.decoder)
        if "depth" in data.targets:
            self.depth_head = ImageDecoder(features, 1, settings.decoder)
        else:
            self.shading_head = mlp(features, 3 * _SHADING_CELLS**2)
        self._vector_targets = [name for name in ("shear", "pose") if name in data.targets]
        for name in self._vector_targets:
            self.add_module(f"{name}_head", mlp(features, data.width(name) // len(data.task.tactile)))

    def prepare(self) -> None:
        # Contact moves the markers by a fraction of a pixel. Standardising makes that worth the encoder's attention.
        steps = self.sampled_steps()
        self._statistics = {}
        for name in self._vector_targets:
            deviation, mean = torch.std_mean(self._vectors(name, steps), dim=0, correction=0)
            self._statistics[name] = mean, deviation.clamp(min=_SCALE_FLOOR)
        if "depth" not in self.data.targets:
            # A press changes the shading far less than a new grasp does. Whitening gives both the same weight.
            shading = torch.cat([_shading(self.data.get("tactile", step[None])) for step in steps])
            variances, axes = torch.linalg.eigh(shading.T.cov())
            self._shading_mean, self._whitening = shading.mean(0), axes * (variances + _SHADING_FLOOR**2).rsqrt()

    def losses(self, steps: np.ndarray) -> dict[str, torch.Tensor]:
        tactile = self.data.get("tactile", steps)
        features = self.encoder(tactile).flatten(0, 1)
        terms = {"rgb": squared_error(self.rgb_head(features).sigmoid(), rgb_target(tactile, self._size))}
        if "depth" in self.data.targets:
            depth = self.data.get("depth", steps).flatten(0, 1).float()
            terms["depth"] = squared_error(self.depth_head(features)[:, 0], depth)
        else:
            with torch.autocast(tactile.device.type, enabled=False):
                shading = (_shading(tactile) - self._shading_mean) @ self._whitening
            terms["shading"] = squared_error(self.shading_head(features), shading)
        for name, (mean, scale) in self._statistics.items():
            predicted = self.get_submodule(f"{name}_head")(features)
            terms[name] = squared_error(predicted, (self._vectors(name, steps) - mean) / scale)
        return {"loss": torch.stack([_WEIGHTS[name] * term for name, term in terms.items()]).sum(), **terms}

    def _vectors(self, name: str, steps: np.ndarray) -> torch.Tensor:
        """One row for each pad at each step."""
        return self.data.get(name, steps).flatten(0, 1).flatten(1)


def _shading(tactile: torch.Tensor) -> torch.Tensor:
    """Each pad's mean colour in a few large cells, (B * pads, 3 * cells²)."""
    return rgb_target(tactile, _SHADING_CELLS).flatten(1)


def cache_tactile_features(data: Dataset, encoder: TactileEncoder) -> None:
    """Give `data` the frozen encoder's `tactile_features`."""
    encoder.eval()
    data.cache("tactile_features", lambda steps: encoder(data.get("tactile", steps)), encoder)
