"""Whole programs as people write them. A case is a function and its arguments."""

import jax
import jax.numpy as jnp
import numpy as np
from data import floats, integers
from jax import lax, nn

CASES = {}


def case(*arguments):
    def register(function):
        CASES[function.__name__] = function, arguments
        return function

    return register


def weights(**shapes):
    return {name: floats(*shape, seed=seed) / 2 for seed, (name, shape) in enumerate(shapes.items())}


def cross_entropy(logits, labels):
    return -jnp.take_along_axis(nn.log_softmax(logits), labels[..., None], -1).mean()


def rms_norm(x, scale):
    return x * lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-6) * scale


def descend(loss, parameters, *batch):
    value, gradients = jax.value_and_grad(loss)(parameters, *batch)
    return value, jax.tree.map(lambda old, gradient: old - 0.1 * gradient, parameters, gradients)


def transformer_layer(x, layer):
    q, k, v = jnp.einsum("btd,dchk->cbthk", nn.standardize(x) * layer["scale"], layer["qkv"])
    x += nn.dot_product_attention(q, k, v, is_causal=True).reshape(x.shape) @ layer["out"]
    return x + nn.gelu(nn.standardize(x) @ layer["up"]) @ layer["down"]


def transformer_loss(parameters, tokens):
    x = parameters["embedding"][tokens[:, :-1]] + parameters["position"]
    for number in range(2):
        x = transformer_layer(x, jax.tree.map(lambda stack, number=number: stack[number], parameters["layers"]))
    return cross_entropy(x @ parameters["embedding"].T, tokens[:, 1:])


LAYERS = weights(scale=(2, 8), qkv=(2, 8, 3, 2, 4), out=(2, 8, 8), up=(2, 8, 16), down=(2, 16, 8))


@case(weights(embedding=(11, 8), position=(6, 8)) | {"layers": LAYERS}, integers(0, 11, 2, 7))
def transformer_training_step(parameters, tokens):
    return descend(transformer_loss, parameters, tokens)


@case(LAYERS, floats(2, 6, 8))
def scanned_layers_gradient(layers, x):
    layer = jax.checkpoint(lambda x, layer: (transformer_layer(x, layer), None))
    return jax.grad(lambda layers: (lax.scan(layer, x, layers)[0] ** 2).mean())(layers)


@case(weights(first=(3, 3, 2, 4), second=(3, 3, 4, 4), head=(4, 5)), floats(2, 8, 8, 2), integers(0, 5, 2))
def cnn_training_step(parameters, images, labels):
    def loss(parameters):
        layout = ("NHWC", "HWIO", "NHWC")
        x = nn.relu(lax.conv_general_dilated(images, parameters["first"], (1, 1), "SAME", dimension_numbers=layout))
        x = lax.reduce_window(x, -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
        x = lax.conv_general_dilated(x, parameters["second"], (2, 2), "SAME", dimension_numbers=layout)
        return cross_entropy(x.mean((1, 2)) @ parameters["head"], labels)

    return descend(loss, parameters)


@case(floats(5, 7), floats(5, 7, seed=1), floats(5, 7, seed=2), floats(5, 7, seed=3) ** 2, np.int32(3))
def adam_with_clipping(parameter, gradient, first, second, step):
    gradient *= jnp.minimum(1, 1 / jnp.linalg.norm(gradient))
    first, second = 0.9 * first + 0.1 * gradient, 0.99 * second + 0.01 * gradient**2
    return parameter - 0.01 * first / (1 - 0.9**step) / (jnp.sqrt(second / (1 - 0.99**step)) + 1e-8), first, second


@case(floats(4, 5, 5, 3), floats(3))
def batch_norm_gradient(x, scale):
    return jax.grad(lambda x, scale: jnp.tanh(nn.standardize(x, (0, 1, 2)) * scale).sum(), (0, 1))(x, scale)


@case(floats(2, 6, 4, 8))
def rotary_embedding(x):
    angles = jnp.arange(6.0)[:, None, None] * 10000 ** (-jnp.arange(0, 8, 2) / 8)
    first, second = jnp.split(x, 2, -1)
    return jnp.concatenate(
        [first * jnp.cos(angles) - second * jnp.sin(angles), second * jnp.cos(angles) + first * jnp.sin(angles)], -1
    )


@case(floats(1, 1, 4, 8), floats(1, 9, 2, 8), floats(1, 1, 2, 8), np.int32(5))
def grouped_query_decode(query, cache, new, position):
    cache = lax.dynamic_update_slice_in_dim(cache, new, position, 1)
    return nn.dot_product_attention(query, cache, cache, mask=(jnp.arange(9) <= position)[None, None, None]), cache


@case(floats(6, 8), weights(scale=(8,), gate=(8, 12), up=(8, 12), down=(12, 8)))
def gated_feed_forward(x, layer):
    normal = rms_norm(x, layer["scale"])
    return x + (nn.silu(normal @ layer["gate"]) * (normal @ layer["up"])) @ layer["down"]


@case(floats(6, 8), floats(8, 4), floats(4, 8, 8))
def mixture_of_experts(x, router, experts):
    scores, chosen = lax.top_k(x @ router, 2)
    return jnp.einsum("tk,td,tkde->te", nn.softmax(scores), x, experts[chosen])


@case(floats(3, 12) * 3)
def nucleus_filter(logits):
    ordered = jnp.sort(logits, descending=True)
    kept = (jnp.cumsum(nn.softmax(ordered), -1) < 0.8).sum(-1, keepdims=True)
    return jnp.where(logits < jnp.take_along_axis(ordered, kept, -1), -jnp.inf, logits)


@case(floats(5, 2, 3), floats(7, 16))
def lstm_gradient(inputs, kernel):
    def cell(kernel, state, x):
        i, f, g, o = jnp.split(jnp.concatenate([x, state[0]], -1) @ kernel, 4, -1)
        memory = nn.sigmoid(f) * state[1] + nn.sigmoid(i) * jnp.tanh(g)
        return (nn.sigmoid(o) * jnp.tanh(memory), memory), memory

    start = (jnp.zeros((2, 4)),) * 2
    return jax.grad(lambda kernel: lax.scan(lambda *step: cell(kernel, *step), start, inputs)[1].sum())(kernel)


@case(floats(11, 4), floats(11, 4, seed=1))
def associative_scan(decay, x):
    return lax.associative_scan(lambda a, b: (a[0] * b[0], a[1] * b[0] + b[1]), (decay, x))[1]


@case(floats(9, 10))
def heat_equation(u):
    def step(_, u):
        return u.at[1:-1, 1:-1].set((u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) / 4)

    return lax.fori_loop(0, 4, step, u)


@case(floats(8, 9) > 0)
def game_of_life(cells):
    shifts = [(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x]
    neighbours = sum(jnp.roll(cells.astype(np.int32), shift, (0, 1)) for shift in shifts)
    return (neighbours == 3) | cells & (neighbours == 2)


@case(floats(7, 8))
def sobel(image):
    kernel, padded = jnp.float32([[1, 0, -1], [2, 0, -2], [1, 0, -1]]), jnp.pad(image, 1, "edge")
    return jnp.hypot(*(jax.scipy.signal.convolve2d(padded, it, "valid") for it in (kernel, kernel.T)))


@case(floats(1, 4, 5, 2), floats(3, 3, 2, 3))
def upsampling(x, kernel):
    return lax.conv_transpose(x, kernel, (2, 2), "SAME"), jax.image.resize(x, (1, 8, 7, 2), "bilinear")


@case(floats(6, 4), integers(0, 6, 2, 15), floats(4, 4))
def message_passing(nodes, edges, kernel):
    sums = jax.ops.segment_sum(nodes[edges[0]] @ kernel, edges[1], 6)
    return nn.elu(sums / jnp.maximum(jnp.bincount(edges[1], length=6), 1)[:, None])


@case(floats(14, 3), floats(3, 3))
def k_means_step(points, centres):
    members = nn.one_hot(((points[:, None] - centres) ** 2).sum(-1).argmin(1), 3)
    return members.T @ points / members.sum(0)[:, None]


@case(floats(5, 6), floats(5, 6, seed=1))
def contrastive_loss_gradient(images, texts):
    def loss(images):
        logits = images / jnp.linalg.norm(images, axis=1, keepdims=True) @ texts.T * 5
        return (nn.logsumexp(logits, 0) + nn.logsumexp(logits, 1) - 2 * jnp.diag(logits)).mean()

    return jax.value_and_grad(loss)(images)


@case(floats(4, 6) * 4, integers(0, 2, 4, 6))
def focal_loss_gradient(logits, labels):
    def loss(logits):
        log_likelihood = nn.log_sigmoid(jnp.where(labels == 1, logits, -logits))
        return -(jnp.expm1(log_likelihood) ** 2 * log_likelihood).sum()

    return jax.value_and_grad(loss)(logits)


@case(np.uint32([7, 42]), floats(4, 6))
def sampling(key, mean):
    first, second, third = jax.random.split(jax.random.wrap_key_data(key), 3)
    noisy = (mean + jax.random.normal(first, mean.shape)) * jax.random.bernoulli(second, 0.8, mean.shape)
    return noisy, jax.random.categorical(third, mean)


@case(floats(4, 16), floats(16, 5))
def fp8_matmul(x, kernel):
    scale = abs(x).max(1, keepdims=True) / 448
    operands = ((x / scale).astype(jnp.float8_e4m3fn), kernel.astype(jnp.float8_e5m2))
    return lax.dot(*operands, preferred_element_type=np.float32) * scale


@case(floats(6, 3), floats(6, 3, seed=1))
def n_body(positions, velocities):
    def energy(positions):
        return -lax.rsqrt(((positions[:, None] - positions) ** 2).sum(-1) + 0.5).sum()

    def step(state, _):
        velocities = state[1] - 0.01 * jax.grad(energy)(state[0])
        return (state[0] + 0.01 * velocities, velocities), energy(state[0])

    return lax.scan(step, (positions, velocities), length=3)


@case(floats(5, 4), floats(4, 4), floats(4, 4, seed=1))
def hessian_and_branch(x, first, second):
    curvature = jax.hessian(lambda x: nn.softplus(x @ first).sum())(x[0])
    return lax.cond(jnp.trace(curvature) > 0, lambda: x @ curvature, lambda: x @ second)


SYMBOLIC = {}


def symbolic(*shapes_and_arguments):
    """A function that `jax.export` prints with these shapes."""

    def register(function):
        SYMBOLIC[function.__name__] = function, *zip(*shapes_and_arguments, strict=True)
        return function

    return register


@symbolic(("b, t, 8", floats(2, 5, 8)), ("8, 4", floats(8, 4)))
def causal_mixing_of_any_length(x, kernel):
    shares = nn.softmax(x @ kernel)
    mixed = jnp.tril(jnp.ones((x.shape[1],) * 2)) @ shares
    return mixed[:, 1:].reshape(x.shape[0], -1, 2, 2), shares.reshape(-1, 4) / x.shape[1]


@symbolic(("n, m", floats(7, 6)))
def differences_of_any_size(x):
    rows, columns = x.shape
    return jnp.tanh(lax.slice(x, (1, 0), (rows, columns), (1, 2))), lax.erf(x - x.mean(0))
