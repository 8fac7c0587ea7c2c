--TEST--
No order of construction, destruction, cloning or unserialising crashes
--FILE--
<?php
use TensorFlow\{Buffer, Graph, Model, OperationDescription, Session, SessionOptions, Status, Tensor};

require __DIR__ . '/support.inc';

function objects()
{
    $graph = new Graph();
    $operation = literal($graph, 'c', [1, 2]);
    return [new Status(), new Buffer('b'), new Tensor(1, [2]), new SessionOptions(), $graph, $operation,
            describe($graph, 'Neg', 'n', $operation), new Session($graph), new Model(DIGITS)];
}

function throws(callable $work)
{
    try {
        $work();
        return false;
    } catch (Throwable) {
        return true;
    }
}

/** Calls each method with arguments of its types, taking objects from $objects. */
function call_all($object, array $objects)
{
    $samples = ['int' => 1, 'float' => 1.0, 'bool' => true, 'string' => 'c', 'array' => []];
    foreach ($objects as $other) $samples[get_class($other)] = $other;
    foreach ((new ReflectionClass($object))->getMethods(ReflectionMethod::IS_PUBLIC) as $method) {
        $arguments = array_map(fn ($each) => $samples[strtok(ltrim($each->getType(), '?'), '|')], $method->getParameters());
        throws(fn () => $object->{$method->name}(...$arguments));
    }
}

function empty_objects()
{
    $classes = array_map(fn ($object) => new ReflectionClass($object), objects());
    return array_map(fn ($class) => $class->isFinal() ? literal(new Graph(), 'c', 1) : $class->newInstanceWithoutConstructor(), $classes);
}

foreach (objects() as $object) {
    $class = get_class($object);
    $written = 'O:' . strlen($class) . ":\"$class\":0:{}";
    foreach ([fn () => clone $object, fn () => serialize($object), fn () => unserialize($written),
              fn () => unserialize('C' . substr($written, 1))] as $work) {
        if (!throws($work)) echo "$class was copied\n";
    }
}

foreach (['objects', 'empty_objects'] as $receivers) {
    foreach (['objects', 'empty_objects'] as $arguments) {
        foreach ($receivers() as $object) call_all($object, $arguments());
    }
}

mt_srand(1);
for ($round = 0; $round < 50; $round++) {
    $objects = objects();
    $all = objects();
    shuffle($objects);
    while (array_pop($objects)) {
        foreach ($objects as $object) call_all($object, [...$all, ...$objects]);
    }
}

$tensor = Tensor::fromArray([1]);
$tensor->__destruct();
fails(fn () => $tensor->__construct(1, [5]));
show([$tensor->toArray(), $tensor == $tensor, $tensor == Tensor::fromArray([2])]);

class Careless extends Tensor
{
    public $itself;

    public function __construct()
    {
        $this->itself = $this;
    }
}
fails(fn () => (new Careless())->toArray());
gc_collect_cycles();

// What a session gave, and the session itself, outlive all else.
[, , , , $graph, $operation, , $session] = objects();
unset($graph, $operation);
$result = $session->run([], ['c'])[0];
unset($session);
show($result);
$left_for_shutdown = objects();
?>
--EXPECTF--
TensorFlow\Exception 9: the object is constructed already; make a new one
[[1.0],true,false]
TensorFlow\Exception 9: this Careless is empty: its constructor has not run, or failed
[1.0,2.0]
