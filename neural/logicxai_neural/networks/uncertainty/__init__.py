"""How unsure a network is, split into the noise of the data and the network's own ignorance."""

from logicxai.errors import LogicXAIError
from logicxai_neural.networks.uncertainty.calibration import Calibration
from logicxai_neural.networks.uncertainty.estimate import Estimate

try:
    from logicxai_neural.networks.uncertainty.estimators import Estimator, LearnedVariance, MonteCarloDropout
    from logicxai_neural.networks.uncertainty.gaussian import GaussianWeights
except ModuleNotFoundError as error:
    raise LogicXAIError("Estimating uncertainty needs torch: pip install 'logicxai[neural]'") from error

__all__ = ["Calibration", "Estimate", "Estimator", "GaussianWeights", "LearnedVariance", "MonteCarloDropout"]
