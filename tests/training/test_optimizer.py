import keras
import numpy as np

from kerasimpute.training.optimizer import BETA_2, JointAdamW


def test_it_takes_the_steps_and_keeps_the_average_of_keras_own():
    rng, shapes = np.random.default_rng(0), [(3, 4), (), (5,)]
    start = [rng.normal(size=shape).astype("float32") for shape in shapes]
    steps = [[rng.normal(0, size, shape) for shape in shapes] for size in (0.01, 3, 0.1, 1)]
    own = keras.optimizers.AdamW(
        0.1, 0.2, beta_2=BETA_2, global_clipnorm=1.0, use_ema=True, ema_momentum=0.7
    )
    results = []
    for optimizer in (own, JointAdamW(0.1, weight_decay=0.2, ema_momentum=0.7)):
        weights = [keras.Variable(values) for values in start]
        optimizer.build(weights)
        for gradients in steps:
            optimizer.apply([keras.ops.convert_to_tensor(one, "float32") for one in gradients])
        latest = [weight.numpy().ravel() for weight in weights]
        optimizer.finalize_variable_values(weights)
        results.append(np.concatenate(latest + [weight.numpy().ravel() for weight in weights]))
    np.testing.assert_allclose(*results, atol=1e-5)
