<?php

/**
 * The interface of the extension `tensorflow`, for IDEs and analysers. `./dev stub` makes tensorflow_arginfo.h of it.
 *
 * @generate-class-entries
 * @generate-legacy-arginfo 80100
 */

namespace TensorFlow;

/**
 * The TensorFlow release that the library follows, with nnferry's name and version as a suffix.
 *
 * @var string
 * @cvalue TF_Version()
 */
const VERSION = UNKNOWN;

/** @var int */
const DTYPE_FLOAT = 1;
/** @var int */
const DTYPE_DOUBLE = 2;
/** @var int */
const DTYPE_INT32 = 3;
/** @var int */
const DTYPE_UINT8 = 4;
/** @var int */
const DTYPE_INT16 = 5;
/** @var int */
const DTYPE_INT8 = 6;
/** @var int */
const DTYPE_STRING = 7;
/** @var int */
const DTYPE_COMPLEX64 = 8;
/** @var int */
const DTYPE_COMPLEX = 8;
/** @var int */
const DTYPE_INT64 = 9;
/** @var int */
const DTYPE_BOOL = 10;
/** @var int */
const DTYPE_QINT8 = 11;
/** @var int */
const DTYPE_QUINT8 = 12;
/** @var int */
const DTYPE_QINT32 = 13;
/** @var int */
const DTYPE_BFLOAT16 = 14;
/** @var int */
const DTYPE_QINT16 = 15;
/** @var int */
const DTYPE_QUINT16 = 16;
/** @var int */
const DTYPE_UINT16 = 17;
/** @var int */
const DTYPE_COMPLEX128 = 18;
/** @var int */
const DTYPE_HALF = 19;
/** @var int */
const DTYPE_RESOURCE = 20;

/** The library refused something. getCode() is one of Status::CODE_*. */
class Exception extends \RuntimeException
{
}

/** @not-serializable */
class Status
{
    /** @var int */
    public const CODE_OK = 0;
    /** @var int */
    public const CODE_CANCELLED = 1;
    /** @var int */
    public const CODE_UNKNOWN = 2;
    /** @var int */
    public const CODE_INVALID_ARGUMENT = 3;
    /** @var int */
    public const CODE_DEADLINE_EXCEEDED = 4;
    /** @var int */
    public const CODE_NOT_FOUND = 5;
    /** @var int */
    public const CODE_ALREADY_EXISTS = 6;
    /** @var int */
    public const CODE_PERMISSION_DENIED = 7;
    /** @var int */
    public const CODE_RESOURCE_EXHAUSTED = 8;
    /** @var int */
    public const CODE_FAILED_PRECONDITION = 9;
    /** @var int */
    public const CODE_ABORTED = 10;
    /** @var int */
    public const CODE_OUT_OF_RANGE = 11;
    /** @var int */
    public const CODE_UNIMPLEMENTED = 12;
    /** @var int */
    public const CODE_INTERNAL = 13;
    /** @var int */
    public const CODE_UNAVAILABLE = 14;
    /** @var int */
    public const CODE_DATA_LOSS = 15;
    /** @var int */
    public const CODE_UNAUTHENTICATED = 16;

    public function __construct() {}

    /** Does nothing: memory goes with the object. */
    public function __destruct() {}

    public function setCode(int $code, string $message = ""): void {}

    public function getCode(): int {}

    public function getMessage(): string {}
}

/** @not-serializable */
class Buffer implements \Stringable
{
    public function __construct(?string $buffer = null) {}

    /** @implementation-alias TensorFlow\Status::__destruct */
    public function __destruct() {}

    public function __toString(): string {}
}

/**
 * An immutable array of one type, in row-major order.
 *
 * @not-serializable
 */
class Tensor
{
    /**
     * @param int[]|null $dims Null means a scalar, or the shape of $data.
     * @param mixed $data Nested lists of the shape $dims, or one flat list of as many elements. Null means zeros.
     */
    public function __construct(int $dtype, ?array $dims = null, array|string|int|float|bool|null $data = null) {}

    /** @implementation-alias TensorFlow\Status::__destruct */
    public function __destruct() {}

    /** From nested lists, or a scalar. A complex number is a list of its two parts. */
    public static function fromArray(array|string|int|float|bool $values, int $dtype = \TensorFlow\DTYPE_FLOAT): Tensor {}

    /**
     * From elements in the machine's byte order, as pack() makes them.
     *
     * @param int[] $dims
     */
    public static function fromBytes(string $bytes, int $dtype, array $dims): Tensor {}

    public function getDtype(): int {}

    /** @return int[] */
    public function getShape(): array {}

    /** Nested lists, or one value for a scalar. A quantised tensor gives its stored integers. */
    public function toArray(): array|string|int|float|bool {}

    public function toBytes(): string {}

    /** The real numbers that a quantised output of a Model stands for. Any other tensor comes back as it is. */
    public function dequantize(): Tensor {}
}

/** @not-serializable */
class SessionOptions
{
    public function __construct() {}

    /** @implementation-alias TensorFlow\Status::__destruct */
    public function __destruct() {}

    /** @param string $target "local", ip:port or host:port */
    public function setTarget(string $target): void {}

    /** @param string $config A serialised ConfigProto. */
    public function setConfig(string $config): void {}
}

/** @not-serializable */
class Graph
{
    public function __construct() {}

    /** @implementation-alias TensorFlow\Status::__destruct */
    public function __destruct() {}

    /** Adds the operations of a GraphDef, or of a TFLite or ONNX model, with "$prefix/" before their names. */
    public function import(Buffer|string $graphDef, string $prefix = ""): void {}

    /** The graph as a GraphDef. */
    public function export(): Buffer {}

    public function getOperation(string $name): ?Operation {}

    /** @return Operation[] */
    public function getOperations(): array {}
}

/**
 * An operation in the making. The graph is unchanged until finish().
 * An input is an Operation, for its first output, or a name such as "split:1".
 *
 * @not-serializable
 */
class OperationDescription
{
    public function __construct(Graph $graph, string $operationType, string $operationName) {}

    public function setDevice(string $device): void {}

    public function addInput(Operation|string $input): void {}

    /** @param array $inputs Operations or names. */
    public function addInputList(array $inputs): void {}

    public function addControlInput(Operation|string $operation): void {}

    public function setAttrInt(string $name, int $value): void {}

    /** @param int[] $values */
    public function setAttrIntList(string $name, array $values): void {}

    public function setAttrFloat(string $name, float $value): void {}

    /** @param float[] $values */
    public function setAttrFloatList(string $name, array $values): void {}

    public function setAttrBool(string $name, bool $value): void {}

    /** @param bool[] $values */
    public function setAttrBoolList(string $name, array $values): void {}

    public function setAttrType(string $name, int $dtype): void {}

    /** @param int[] $dtypes */
    public function setAttrTypeList(string $name, array $dtypes): void {}

    public function setAttrString(string $name, string $value): void {}

    /** @param string[] $values */
    public function setAttrStringList(string $name, array $values): void {}

    /** @param array|null $shape Sizes, with null or -1 for an open one. Null is an unknown rank. */
    public function setAttrShape(string $name, ?array $shape): void {}

    /** @param array $shapes Each as for setAttrShape(). */
    public function setAttrShapeList(string $name, array $shapes): void {}

    public function setAttrTensor(string $name, Tensor $value): void {}

    /** @param Tensor[] $values */
    public function setAttrTensorList(string $name, array $values): void {}

    public function setAttrFuncName(string $name, string $function): void {}

    /** @param string $value A serialised AttrValue. */
    public function setAttrValueProto(string $name, string $value): void {}

    /** Adds the operation to the graph, or throws with what is wrong with it. */
    public function finish(): Operation {}
}

/**
 * A node of a graph, which it keeps alive. Two objects for one node are ==.
 *
 * @not-serializable
 */
final class Operation
{
    private function __construct() {}

    public function getName(): string {}

    public function getType(): string {}

    public function getDevice(): string {}

    /** @return string[] Names such as "split:1". */
    public function getInputs(): array {}

    /** @return string[] Names such as "split:1". */
    public function getOutputs(): array {}

    public function getOutputDtype(int $index = 0): int {}

    /** Sizes, with null for an open one. Null if not even the rank is known. */
    public function getOutputShape(int $index = 0): ?array {}
}

/** @not-serializable */
class Session
{
    /** With a $status, a failure is put there and not thrown. */
    public function __construct(Graph $graph, ?SessionOptions $options = null, ?Status $status = null) {}

    /** @param string[] $tags */
    public static function fromSavedModel(string $folder, array $tags = ["serve"], ?SessionOptions $options = null): Session {}

    public function getGraph(): Graph {}

    /**
     * @param array $feeds Tensors, nested lists or scalars, by names such as "x" or "split:1".
     * @param array $fetches Operations or names.
     * @param array $targets Operations or names, which are run for their effects.
     * @return Tensor[] With the keys of $fetches.
     */
    public function run(array $feeds, array $fetches, array $targets = []): array {}

    /** With a $status, a failure is put there and not thrown. */
    public function close(?Status $status = null): void {}
}

/**
 * A model in any format that nnferry runs. Its file is loaded once per process; its state belongs to this object.
 *
 * @not-serializable
 */
class Model
{
    /**
     * @param string[] $inputs With $outputs, the tensors at which to cut the graph.
     * @param string[] $outputs
     * @param array $shapes Shapes by input name, in place of those that the file declares.
     * @param int $threads For one run. 0 means all CPUs.
     */
    public function __construct(string $path, array $inputs = [], array $outputs = [], array $shapes = [], string $signature = "", int $threads = 1) {}

    /** @return array By name, in the model's order: "dtype", "shape" and "quantization". */
    public function inputs(): array {}

    /** @return array As inputs(). */
    public function outputs(): array {}

    /**
     * @param array $inputs Tensors, nested lists or scalars, by input name.
     * @return Tensor[] By output name.
     */
    public function run(array $inputs): array {}

    /**
     * Decodes pictures, WAV, .npy and .npz files, and fits them to the inputs.
     *
     * @param string[] $files Paths, by input name or in the order of the inputs.
     * @param float[]|null $range What the pixel values 0 and 255 become.
     * @param float[] $mean Then each value becomes (value - mean) / std, with one number or one per channel.
     * @param float[] $std
     * @param int $sampleRate The rate that the model takes sound at, if its file does not say.
     * @param string $layout "nhwc" or "nchw", for a picture input whose shape fits both.
     * @return Tensor[] By input name, for run().
     */
    public function readInputs(
        array $files, ?array $range = null, array $mean = [], array $std = [], int $sampleRate = 0,
        string $layout = ""
    ): array {}

    /**
     * Writes the model in the format that $to or else the extension names, and checks that it computes the same.
     *
     * @return string|null Why the check reached no verdict, or null if it passed.
     */
    public function convert(string $path, string $to = ""): ?string {}

    /** Puts variables and recurrent cells back to what they were before the first run. */
    public function reset(): void {}

    /** @return int[] Of this process: "models" that wait for use, "bytes" held, the "limit", "loads" and "hits". */
    public static function cacheStatus(): array {}
}
