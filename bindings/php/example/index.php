<?php

/**
 * Tells which digit an uploaded picture shows. From the project's root:
 *
 *     php -d extension=build/php/tensorflow.so -S localhost:8000 -t bindings/php/example
 */

declare(strict_types=1);

use TensorFlow\Exception;
use TensorFlow\Model;

const DEMO = __DIR__ . '/../../../demo';

/** @return array<string, float> The three likeliest labels, with their scores. */
function classify(string $picture): array
{
    $model = new Model(DEMO . '/digits.pb');  // loaded once per worker
    $results = $model->run($model->readInputs([$picture], range: [0, 1]));
    $labels = file(DEMO . '/labels.txt', FILE_IGNORE_NEW_LINES);
    $scores = array_combine($labels, $results['probabilities']->toArray()[0]);
    arsort($scores);
    return array_slice($scores, 0, 3, preserve_keys: true);
}

$scores = [];
$problem = null;
if ($_SERVER['REQUEST_METHOD'] === 'POST') {
    if (($_FILES['picture']['error'] ?? null) !== UPLOAD_ERR_OK) {
        $problem = 'No picture arrived. Choose one file of at most ' . ini_get('upload_max_filesize') . 'B.';
    } else {
        try {
            $scores = classify($_FILES['picture']['tmp_name']);
        } catch (Exception $error) {
            error_log($error->getMessage());  // it names paths of the server
            $problem = 'That file could not be classified. Choose a PNG or JPEG picture.';
        }
    }
    http_response_code($problem === null ? 200 : 400);
}
?>
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Which digit is it?</title>
<h1>Which digit is it?</h1>
<form method="post" enctype="multipart/form-data">
  <label>A light digit on a dark ground, such as demo/seven.png:
    <input type="file" name="picture" accept="image/*" required>
  </label>
  <button>Classify</button>
</form>
<?php if ($problem !== null): ?>
<p role="alert"><?= htmlspecialchars($problem) ?></p>
<?php endif ?>
<ol>
<?php foreach ($scores as $label => $score): ?>
  <li><?= htmlspecialchars((string) $label) ?>: <?= number_format(100 * $score, 1) ?>%</li>
<?php endforeach ?>
</ol>
</html>
