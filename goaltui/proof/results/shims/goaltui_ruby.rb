# Ruby runs this at start-up. It waits for Minitest or RSpec to be loaded, and then listens to it.
# It requires nothing, since a gem loaded before Bundler can clash with the project's version.
module GoaltuiResults
  FOLDER = File.dirname(__dir__)
  MENTION = /(?:--require="|-r)?#{Regexp.escape(FOLDER)}[^:" ]*"?[: ]?|-rgoaltui_\w+ ?/
  OUTPUT_CHARACTERS = 8000
  @broken = {}

  class << self
    # Records what the block runs, unless a test has started this runner.
    def record
      return yield false if @file

      hidden = ENV.select { |_, value| value.scrub.match?(MENTION) }
      hidden.each { |name, value| ENV[name] = (rest = value.gsub(MENTION, "")).empty? ? nil : rest }
      started = Process.clock_gettime(Process::CLOCK_REALTIME, :nanosecond)
      @process = Process.pid
      @file = File.open("#{FOLDER}/results/#{started}-#{@process}", "wb")
      @file.sync = true
      @broken.each { |file, error| add(file, "", "failed", error.full_message(highlight: false)) }
      begin
        yield(true).tap { @file.write("\"end\"\n") if Process.pid == @process }
      ensure
        @file.close
        @file = nil
        ENV.update(hidden)
      end
    end

    def add(file, name, status, output = "")
      @has_failed ||= status == "failed"
      row = [file ? File.expand_path(file) : "", name, status, output[0, OUTPUT_CHARACTERS]]
      @file.write("[#{row.map { |text| quoted(text) }.join(',')}]\n")
    end

    def quoted(text)
      escaped = text.to_s.dup.force_encoding("UTF-8").scrub.gsub(/["\\\x00-\x1f]/) do |character|
        format("\\u%04x", character.ord)
      end
      "\"#{escaped}\""
    end

    # Rake's loader gives up at the first file that does not load.
    def load_each_file
      ARGV.reject! do |file|
        next false unless file.end_with?(".rb") && File.file?(file)

        begin
          require File.expand_path(file)
        rescue ScriptError, StandardError => e
          warn e.full_message(highlight: false)
          @broken[file] = e
        end
        true
      end
    end

    # Keeps failed tests from stopping the next suite, where that was asked for.
    def go_on
      return unless @has_failed && Process.pid == @process && File.exist?("#{FOLDER}/go-on")

      File.write("#{FOLDER}/went-on", "")
      exit 0
    end

    def all_loaded?
      @broken.empty?
    end
  end

  module MinitestRun
    def run(*)
      GoaltuiResults.record do |is_outer|
        Thread.main[:goaltui_reporter] = :next if is_outer
        super && GoaltuiResults.all_loaded?
      end
    end
  end

  module MinitestReporter
    def start
      @is_recorded = Thread.main[:goaltui_reporter] == :next
      Thread.main[:goaltui_reporter] = nil
      reporters.each do |each|
        each.options[:fail_fast] = false if @is_recorded && each.respond_to?(:options) && each.options
      end
      super
    end

    def record(result)
      if @is_recorded
        status = result.skipped? ? "skipped" : result.passed? ? "passed" : "failed"
        name = "#{result.klass}##{result.name.sub(/\Atest_\d{4}_/, '')}" # a spec's running number
        GoaltuiResults.add(result.source_location&.first, name, status, result.passed? ? "" : result.to_s)
      end
      super
    end
  end

  module RSpecRun
    def run_specs(*)
      GoaltuiResults.record do |is_outer|
        next super unless is_outer

        @configuration.force(fail_fast: false)
        super.tap do
          @configuration.reporter.examples.each do |example|
            result = example.execution_result
            status = result.status == :pending ? "skipped" : result.status.to_s
            file = example.metadata[:rerun_file_path]
            GoaltuiResults.add(file, example.full_description, status, result.exception&.message.to_s)
          end
          GoaltuiResults.add(nil, "", "failed", "An error outside the examples.") if @world.non_example_failure
        end
      end
    end
  end

  at_exit { go_on } # the first to be registered, so it runs after Minitest's

  name_of = Module.instance_method(:name)
  TracePoint.new(:end) do |point|
    case name_of.bind(point.self).call
    when "Minitest::CompositeReporter"
      point.self.prepend(MinitestReporter)
      Minitest.singleton_class.prepend(MinitestRun)
    when "RSpec::Core::Runner" then point.self.prepend(RSpecRun)
    end
  end.enable

  if $PROGRAM_NAME.end_with?("rake_test_loader.rb")
    # By its first line, Bundler and the task's own libraries have been loaded.
    first_line = TracePoint.new(:line) do |point|
      next unless point.path == $PROGRAM_NAME

      first_line.disable
      TracePoint.allow_reentry { load_each_file }
    end
    first_line.enable if TracePoint.respond_to?(:allow_reentry)
  end
end
