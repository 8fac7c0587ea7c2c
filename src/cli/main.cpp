// The grammar of the command line, and the exit statuses. No other file includes CLI11, which is slow to compile.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <csignal>
#include <cstdio>
#include <functional>

#include "commands.h"
#include "grammar.h"
#include "old_converters.h"
#include "table.h"

namespace nnferry::cli {
namespace {

constexpr int kMostThreads = 1024, kMostRuns = 100'000'000;

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "nnferry " + version());
    app_.require_subcommand(0, 1);
    app_.get_formatter()->column_width(28);
    declare_inspect();
    declare_run();
    declare_convert();
    declare_compare();
    declare_bench();
    declare_tensors();
    declare_generate();
    add_command("operators", "List the supported operators, as Markdown", operators, "  nnferry operators --json")
        .add_flag("--json", arguments_.json, "Print JSON, with signatures");
    app_.footer(
        "Examples:\n"
        "  nnferry run mobilenet.tflite cat.jpg --labels labels.txt\n"
        "  nnferry convert frozen.pb model.tflite\n"
        "  nnferry convert --help\n\n"
        "Exit status: 0 done; 1 results differ; 2 bad usage, a bad file or a limit passed;\n"
        "3 the model needs something that is not supported.");
  }

  Status execute(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& help_or_version) {
      app_.exit(help_or_version);
      return Status::Done;
    } catch (const CLI::ParseError& error) {
      const std::string command = app_.get_subcommands().empty() ? "" : app_.get_subcommands()[0]->get_name() + " ";
      throw Error(std::string(error.what()) + "; see `nnferry " + command + "--help`");
    }
    if (chosen_ != nullptr) return chosen_(arguments_);
    std::fputs(app_.help().c_str(), stderr);
    return Status::BadUsageOrFile;
  }

 private:
  using Command = std::function<Status(const Arguments&)>;

  CLI::App& add_command(const std::string& name, const std::string& summary, const Command& command,
                        const std::string& examples, CLI::App* parent = nullptr) {
    return *(parent != nullptr ? parent : &app_)
                ->add_subcommand(name, summary)
                ->footer("Examples:\n" + examples)
                ->callback([this, command] { chosen_ = command; });
  }

  static void add_file(CLI::App& command, const std::string& name, std::string& path, const std::string& help) {
    command.add_option(name, path, help)->type_name("")->required();
  }

  void add_model_options(CLI::App& command) {
    const std::string group = "Model";
    const auto add_list = [&](const char* name, std::vector<std::string>& list, const char* type, const char* help) {
      command.add_option(name, list, help)->type_name(type)->allow_extra_args(false)->group(group);
    };
    add_list("--inputs", arguments_.inputs, "A,B", "Cut the graph: these tensors become its inputs");
    add_list("--outputs", arguments_.outputs, "C,D:1", "Cut the graph: these tensors become its outputs");
    add_list("--shape", arguments_.shapes, "NAME=SHAPE", "An input's shape: 1x224x224x3, ?x10 or scalar");
    command.add_option("--signature", arguments_.signature, "Which signature of the model to use")
        ->type_name("KEY")
        ->group(group);
    command.add_flag("--expose-state", arguments_.expose_state, "Make its state further inputs and outputs")
        ->group(group);
    command.add_flag("--guess-fused", arguments_.guess_fused, "Guess what the fused nodes of an Ascend .om have lost")
        ->group(group);
    command.add_option("--threads", arguments_.threads, "The most threads to use (default: all CPUs)")
        ->type_name("N")
        ->check(CLI::Range(1, kMostThreads).description(""));
  }

  void add_report(CLI::App& command, const std::string& content) {
    command.add_option("--report", arguments_.report, "Write a web page with " + content)
        ->type_name("FILE.html")
        ->each(expect_report_path);
  }

  void add_limits(CLI::App& command) {
    command
        .add_option("--max-loop-seconds", arguments_.max_loop_seconds,
                    "Stop a loop of the model after this long (default: 10)")
        ->type_name("S")
        ->check(CLI::Range(1e-3, 1e9).description(""));
    const auto set_precision = [this](const std::string& name) {
      arguments_.precision = name == "bf16" ? Precision::BFloat16 : Precision::Float32;
    };
    command
        .add_option_function<std::string>("--precision", set_precision,
                                          "bf16 is faster on some CPUs, and less exact: check it")
        ->type_name("float32|bf16")
        ->check(CLI::IsMember({"float32", "bf16"}).description(""));
  }

  void add_rounding(CLI::App& command) {
    const auto set = [this](const std::string& name) {
      arguments_.rounding = name == "reference" ? Rounding::Reference : Rounding::Nearest;
    };
    command
        .add_option_function<std::string>("--rounding", set,
                                          "reference: integer operators bit for bit as on a microcontroller")
        ->type_name("nearest|reference")
        ->check(CLI::IsMember({"nearest", "reference"}).description(""));
  }

  void add_input_files(CLI::App& command, const std::string& if_none) {
    command
        .add_option("INPUT", arguments_.input_files,
                    "An .npz keyed by input name, or [NAME=]FILE: a .npy, a picture or a WAV file" + if_none)
        ->type_name("");
    const auto add = [&](const char* name, std::string& text, const char* type, const char* help) {
      return command.add_option(name, text, help)->type_name(type)->group("Pictures");
    };
    add("--range", arguments_.range, "LOW,HIGH", "What the pixel values 0 and 255 become, such as -1,1");
    add("--mean", arguments_.mean, "R,G,B", "Then subtract this (one number, or one per channel)");
    add("--std", arguments_.deviation, "R,G,B", "Then divide by this");
    add("--layout", arguments_.layout, "nhwc|nchw", "Channels last or first, if the shape allows both")
        ->check(CLI::IsMember({"nhwc", "nchw"}).description(""));
    command
        .add_option("--sample-rate", arguments_.sample_rate, "The rate that the model takes, if it does not state it")
        ->type_name("HZ")
        ->check(CLI::Range(1, 1 << 20).description(""))
        ->group("Sound");
  }

  void add_quantization(CLI::App& command) {
    QuantizeArguments& asked = arguments_.quantize;
    const auto add = [&](const char* name, auto& value, const char* type, const char* help) {
      return command.add_option(name, value, help)->type_name(type)->group("Quantisation");
    };
    CLI::Option* kind = add("--quantize", asked.kind, "KIND", "fp16 or dynamic (weights only), int8 or int16x8");
    kind->check(CLI::IsMember({"fp16", "dynamic", "int8", "int16x8"}).description(""));
    add("--calibrate", asked.calibrate, "DIR", "Typical inputs: pictures, WAV, .npy or .npz, a sample each")
        ->needs(kind);
    add("--io-type", asked.io_type, "TYPE", "int8, uint8 or int16 for the inputs and outputs (default: float32)")
        ->check(CLI::IsMember({"float32", "int8", "uint8", "int16"}).description(""))
        ->needs(kind);
    add("--max-error", asked.max_error, "E", "Keep the fewest layers in float32 that meet this relative error")
        ->needs(kind);
  }

  void declare_inspect() {
    CLI::App& command = add_command("inspect", "Show a model's inputs, outputs and operators", inspect,
                                    "  nnferry inspect model.tflite\n"
                                    "  nnferry inspect frozen.pb --shape input=1x224x224x3 --json");
    add_file(command, "MODEL", arguments_.model, kModelHelp);
    command.add_flag("--json", arguments_.json, "Print JSON");
    add_report(command, "the graph");
    add_model_options(command);
  }

  void declare_run() {
    CLI::App& command = add_command("run", "Run a model once, or on each file of a folder", run,
                                    "  nnferry run mobilenet_uint8.tflite cat.jpg --labels labels.txt\n"
                                    "  nnferry run frozen.pb cat.jpg --range -1,1 --labels labels.txt\n"
                                    "  nnferry run model.tflite ids=ids.npy mask=mask.npy -o results.npz\n"
                                    "  nnferry run mobilenet_uint8.tflite photos/ -o results.jsonl");
    add_file(command, "MODEL", arguments_.model, kModelHelp);
    command.add_option("-o,--output", arguments_.output, "Write the results as .npz, or those of a folder as .jsonl")
        ->type_name("FILE");
    command.add_option("--labels", arguments_.labels, "Print the best five of these classes")->type_name("FILE");
    add_model_options(command);
    add_input_files(command, ",\nor a folder of such files");
    add_limits(command);
    add_rounding(command);
  }

  void declare_convert() {
    CLI::App& command =
        add_command("convert", "Convert a model, and check that it still computes the same", convert,
                    "  nnferry convert frozen.pb model.tflite\n"
                    "  nnferry convert frozen.pb model.tflite --inputs image --outputs logits \\\n"
                    "      --shape image=1x224x224x3\n"
                    "  nnferry convert frozen.pb model.tflite cat.jpg --range 0,1\n"
                    "  nnferry convert model.onnx int8.tflite --quantize int8 --calibrate photos --range 0,1");
    add_file(command, "MODEL", arguments_.model, kModelHelp);
    add_file(command, "OUTPUT", arguments_.output, "The file to write; its extension picks the format");
    command.add_option("--to", arguments_.target, "The format, whatever the extension")
        ->type_name("tflite|onnx|pb|pbtxt|savedmodel|fb|air");
    command
        .add_option("--for", arguments_.runtime, "For TFLite: the runtime to fit, such as tflite:2.3 or tflite-micro")
        ->type_name("RUNTIME");
    command.add_option("--opset", arguments_.opset, "For ONNX: the opset to write, from 11 on (default: 20)")
        ->type_name("N");
    command.add_flag("--external-data", arguments_.external_data,
                     "For ONNX: put the weights into a second file, as is done past 2 GiB anyway");
    command.add_flag("--no-verify", arguments_.no_verify, "Do not run the written file beside the source");
    add_quantization(command);
    add_report(command, "both graphs and the error per layer");
    add_model_options(command);
    add_input_files(command, kSeededHelp);
    command.get_option("--layout")
        ->description("Move the model's image inputs and outputs to this layout")
        ->group("Options");
  }

  void declare_compare() {
    CLI::App& command =
        add_command("compare", "Show how far two models differ, and the first operator where they part", compare,
                    "  nnferry compare frozen.pb model.tflite\n"
                    "  nnferry compare float.tflite int8.tflite cat.jpg --range -1,1\n"
                    "  nnferry compare model.tflite recorded_on_device.npz --layers\n"
                    "  nnferry compare source.tflite model.nb    (inputs and outputs only)");
    add_file(command, "A", arguments_.model, "The model that is taken to be right");
    add_file(command, "B", arguments_.other_model, "The model to compare with it, or an .npz of tensors from a device");
    command.add_flag("--layers", arguments_.layers, "Show the error of each tensor that both sides have");
    command.add_flag("--outputs-only", arguments_.outputs_only, "Do not look inside, which saves time and memory")
        ->excludes("--layers");
    command.add_flag("--json", arguments_.json, "Print JSON");
    add_report(command, "both graphs and the error per layer");
    add_model_options(command);
    add_input_files(command, kSeededHelp);
    add_rounding(command);
  }

  void declare_bench() {
    CLI::App& command = add_command("bench", "Time a model", bench,
                                    "  nnferry bench model.tflite --threads 1\n"
                                    "  nnferry bench frozen.pb --shape input=1x224x224x3 --profile");
    add_file(command, "MODEL", arguments_.model, kModelHelp);
    command
        .add_option("--runs", arguments_.runs,
                    "How many warm runs to time (default: " + std::to_string(arguments_.runs) + ")")
        ->type_name("N")
        ->check(CLI::Range(1, kMostRuns).description(""));
    command
        .add_option("--vary-axis", arguments_.vary_axis,
                    "Also time new shapes, by shortening the inputs along this axis")
        ->type_name("N")
        ->check(CLI::NonNegativeNumber.description(""));
    command.add_flag("--profile", arguments_.profile, "Show the time, arithmetic rate and kernel of each step");
    command.add_flag("--json", arguments_.json, "Print JSON");
    add_limits(command);
    add_report(command, "the graph and the time per layer");
    add_model_options(command);
    add_input_files(command, kSeededHelp);
  }

  void declare_tensors() {
    CLI::App* tensors = app_.add_subcommand("tensors", "Write and read the raw buffers of a model on a board");
    tensors->require_subcommand(1);
    CLI::App& encode = add_command("encode", "Write the raw input buffers that a model expects", encode_tensors,
                                   "  nnferry tensors encode model.nb cat.jpg --range 0,1 -o buffers", tensors);
    add_file(encode, "MODEL", arguments_.model, kCompiledHelp);
    encode.add_option("-o,--output", arguments_.output, "The folder for input_0.bin and so on")
        ->type_name("DIR")
        ->required();
    add_model_options(encode);
    add_input_files(encode, "");

    CLI::App& decode =
        add_command("decode", "Turn raw output buffers into real numbers", decode_tensors,
                    "  nnferry tensors decode model.nb output_0.dat output_1.dat -o results.npz", tensors);
    add_file(decode, "MODEL", arguments_.model, kCompiledHelp);
    decode.add_option("FILE", arguments_.input_files, "[NAME=]FILE: a buffer for each output, in order")
        ->type_name("")
        ->required();
    decode.add_option("-o,--output", arguments_.output, "The .npz to write, keyed by name")
        ->type_name("FILE")
        ->required();
    add_model_options(decode);
  }

  void declare_generate() {
    const auto generate = [this](const Arguments& arguments) {
      const Grammar grammar = grammar_of(app_);
      const std::string& kind = arguments.target;
      std::fputs((kind == "man" ? man_page(grammar) : completion_script(grammar, kind)).c_str(), stdout);
      return Status::Done;
    };
    add_command("generate", "Print the man page, or completion for a shell", generate,
                "  source <(nnferry generate bash)\n"
                "  nnferry generate man | man -l -")
        .add_option("KIND", arguments_.target, "What to print")
        ->type_name("man|bash|zsh|fish")
        ->check(CLI::IsMember({"man", "bash", "zsh", "fish"}).description(""))
        ->required();
  }

  static constexpr const char* kCompiledHelp = "The model that the board runs, such as an NBG";
  static constexpr const char* kModelHelp = "A TFLite or ONNX file, a frozen TensorFlow graph, or a SavedModel";
  static constexpr const char* kSeededHelp = "\n(default: seeded inputs)";

  CLI::App app_{"nnferry shows, converts, checks and runs neural networks on the CPU.", "nnferry"};
  Arguments arguments_;
  Command chosen_;
};

/// The command line under the name of one of TensorFlow's converters.
class OldCommandLine {
 public:
  OldCommandLine(const std::string& program, Converter converter)
      : app_("nnferry's converter, with the flags of TensorFlow's " + program + ".", program), converter_(converter) {
    app_.set_version_flag("--version", "nnferry " + version());
    app_.get_formatter()->column_width(44);
    for (const OldFlag& flag : flags_of(converter)) declare(flag);
  }

  Status execute(int argc, char** argv) {
    std::vector<std::string> reversed;
    for (int i = argc - 1; i > 0; --i) {
      // After `--flag=`, CLI11 would take the next word for the value.
      std::string word = argv[i];
      if (word.starts_with("--") && word.find('=') == word.size() - 1) {
        reversed.emplace_back();
        word.pop_back();
      }
      reversed.push_back(word);
    }
    try {
      app_.parse(reversed);
    } catch (const CLI::Success& help_or_version) {
      app_.exit(help_or_version);
      return Status::Done;
    } catch (const CLI::ParseError& error) {
      throw Error(std::string(error.what()) + "; see `" + app_.get_name() + " --help`");
    }
    return convert_as(converter_, arguments_);
  }

 private:
  void declare(const OldFlag& flag) {
    constexpr std::array kHeadings{"Flags that work", "Flags with nothing to do", "Flags that are refused"};
    const std::string name(flag.name);
    const auto keep = [this, name](const std::string& text) { arguments_[name] = text; };
    CLI::Option& option = *app_.add_option_function<std::string>("--" + name, keep, std::string(flag.note));
    option.group(kHeadings[flag.effect])->take_last()->type_name("VALUE");
    if (flag.kind != OldFlag::Switch) return;
    option.expected(0, 1)->default_str("true")->type_name("BOOL");
    option.transform(CLI::IsMember({"true", "false"}, CLI::ignore_case).description(""));
  }

  CLI::App app_;
  Converter converter_;
  OldArguments arguments_;
};

/// The library's messages name nnferry's own options.
bool names_own_options(std::string_view text) {
  return std::ranges::any_of(std::array{"--inputs", "--outputs", "--shape"},
                             [&](const char* option) { return text.find(option) != std::string_view::npos; });
}

Status execute(int argc, char** argv) {
  const std::string program = argc > 0 ? std::filesystem::path(argv[0]).filename().string() : "";
  const std::optional<Converter> converter = converter_named(program);
  const auto report = [&](Status status, std::string_view text) {
    std::fflush(stdout);
    std::fprintf(stderr, "%s: %s\n", converter ? program.c_str() : "nnferry", harmless(text).c_str());
    if (converter && names_own_options(text)) {
      std::fputs(
          "These are options of `nnferry convert`. Here, use --input_arrays, --output_arrays and --input_shapes.\n",
          stderr);
    }
    return status;
  };
  try {
    const Status status =
        converter ? OldCommandLine(program, *converter).execute(argc, argv) : CommandLine().execute(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw Error("cannot write to the standard output");
    return status;
  } catch (const Mismatch& error) {
    return report(Status::Differ, error.what());
  } catch (const Unsupported& error) {
    return report(Status::Unsupported, error.what());
  } catch (const std::bad_alloc&) {
    return report(Status::BadUsageOrFile, "out of memory; use smaller inputs, or a machine with more");
  } catch (const std::exception& error) {
    return report(Status::BadUsageOrFile, error.what());
  }
}

}  // namespace
}  // namespace nnferry::cli

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // a write past the limit on file size then fails, and its temporary file is removed
  return static_cast<int>(nnferry::cli::execute(argc, argv));
}
