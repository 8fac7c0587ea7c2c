--TEST--
Tensors from and to nested arrays
--INI--
memory_limit=128M
--FILE--
<?php
use TensorFlow\{Tensor};

require __DIR__ . '/support.inc';

use const TensorFlow\{DTYPE_BOOL, DTYPE_COMPLEX, DTYPE_DOUBLE, DTYPE_HALF, DTYPE_INT32, DTYPE_INT64, DTYPE_STRING, DTYPE_UINT8};

show(Tensor::fromArray([[1, 2.5], [-3, 4]]));
show(Tensor::fromArray(0.1, DTYPE_DOUBLE));
show(Tensor::fromArray([0.1], DTYPE_HALF));
show(Tensor::fromArray([PHP_INT_MAX, PHP_INT_MIN], DTYPE_INT64));
show(Tensor::fromArray([[true], [false]], DTYPE_BOOL));
show(Tensor::fromArray(["a\0b", ''], DTYPE_STRING));
$complex = Tensor::fromArray([[1, 2], [3, 4], [5, 6]], DTYPE_COMPLEX);
show([$complex->getShape(), $complex->toArray()]);
show(Tensor::fromArray([[], []])->getShape());
$row = [1, 2];
$number = 3;
show(Tensor::fromArray([&$row, [&$number, 4]], DTYPE_INT32));

fails(fn () => Tensor::fromArray([[1, 2], [3]]));
fails(fn () => Tensor::fromArray([[1, 2], 3]));
fails(fn () => Tensor::fromArray([[1, 2], [3, [4]]]));
fails(fn () => Tensor::fromArray([1 => 5, 0 => 6]));
fails(fn () => Tensor::fromArray(unpack('C*', 'ab')));
fails(fn () => Tensor::fromArray([1, '2']));
fails(fn () => Tensor::fromArray([1, null]));
fails(fn () => Tensor::fromArray([1.0], DTYPE_INT32));
fails(fn () => Tensor::fromArray([1], DTYPE_BOOL));
fails(fn () => Tensor::fromArray([255, 256], DTYPE_UINT8));
fails(fn () => Tensor::fromArray([-1], DTYPE_UINT8));
fails(fn () => Tensor::fromArray([1, 2, 3], DTYPE_COMPLEX));
$endless = [];
$endless[0] = &$endless;
fails(fn () => Tensor::fromArray($endless));
fails(fn () => Tensor::fromArray(array_fill(0, 100_000, array_fill(0, 100_000, 0))));
?>
--EXPECTF--
[[1.0,2.5],[-3.0,4.0]]
0.1
[0.0999755859375]
[9223372036854775807,-9223372036854775808]
[[true],[false]]
["a\u0000b",""]
[[3],[[1.0,2.0],[3.0,4.0],[5.0,6.0]]]
[2,0]
[[1,2],[3,4]]
InvalidArgumentException 0: values[1] must be a list of 2, like the first at its depth
InvalidArgumentException 0: values[1] must be a list of 2, like the first at its depth
InvalidArgumentException 0: values[1][1] is of type array, which a tensor of float32 does not take
InvalidArgumentException 0: values has keys other than 0, 1, 2...; use array_values()
InvalidArgumentException 0: values has keys other than 0, 1, 2...; use array_values()
InvalidArgumentException 0: values[1] is of type string, which a tensor of float32 does not take
InvalidArgumentException 0: values[1] is of type null, which a tensor of float32 does not take
InvalidArgumentException 0: values[0] is of type float, which a tensor of int32 does not take
InvalidArgumentException 0: values[0] is of type int, which a tensor of bool does not take
InvalidArgumentException 0: values holds 256, which does not fit uint8
InvalidArgumentException 0: values holds -1, which does not fit uint8
InvalidArgumentException 0: values must hold each complex number as a list of 2
InvalidArgumentException 0: values is nested more than 254 deep
TensorFlow\Exception 8: a tensor of the shape 100000x100000 is larger than memory_limit
