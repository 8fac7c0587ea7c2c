<?php

use TensorFlow\{Graph, Operation, OperationDescription, Tensor};

const DIGITS = __DIR__ . '/../../../demo/digits.pb';
const SEVEN = __DIR__ . '/../../../demo/seven.png';
/** Adds each "x" to a variable that starts at 0, and gives the "total". */
const COUNTER = __DIR__ . '/counter.pbtxt';

function show($value)
{
    echo json_encode($value instanceof Tensor ? $value->toArray() : $value, JSON_PRESERVE_ZERO_FRACTION), "\n";
}

function fails(callable $work)
{
    try {
        $work();
        echo "no exception\n";
    } catch (Throwable $error) {
        echo get_class($error), ' ', $error->getCode(), ': ', $error->getMessage(), "\n";
    }
}

/** An empty folder that goes with the script. */
function scratch()
{
    $folder = sys_get_temp_dir() . '/tensorflow-' . bin2hex(random_bytes(8));
    mkdir($folder);
    register_shutdown_function(fn () => exec('rm -r ' . escapeshellarg($folder)));
    return realpath($folder);
}

/** Long enough for a file that was just written to be kept loaded. */
function settle()
{
    usleep(50_000);
}

/** A GraphDef in text that gives "y" = "x" + $number. */
function adder($number)
{
    return <<<TEXT
        node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
               attr { key: "shape" value { shape { dim { size: -1 } } } } }
        node { name: "c" op: "Const" attr { key: "dtype" value { type: DT_FLOAT } }
               attr { key: "value" value { tensor { dtype: DT_FLOAT float_val: $number } } } }
        node { name: "y" op: "AddV2" input: "x" input: "c" attr { key: "T" value { type: DT_FLOAT } } }
        TEXT;
}

function placeholder(Graph $graph, $name, $dtype = TensorFlow\DTYPE_FLOAT, $shape = null): Operation
{
    $description = new OperationDescription($graph, 'Placeholder', $name);
    $description->setAttrType('dtype', $dtype);
    $description->setAttrShape('shape', $shape);
    return $description->finish();
}

function literal(Graph $graph, $name, $values, $dtype = TensorFlow\DTYPE_FLOAT): Operation
{
    $description = new OperationDescription($graph, 'Const', $name);
    $description->setAttrType('dtype', $dtype);
    $description->setAttrTensor('value', Tensor::fromArray($values, $dtype));
    return $description->finish();
}

function describe(Graph $graph, $type, $name, ...$inputs): OperationDescription
{
    $description = new OperationDescription($graph, $type, $name);
    foreach ($inputs as $input) {
        is_array($input) ? $description->addInputList($input) : $description->addInput($input);
    }
    return $description;
}
