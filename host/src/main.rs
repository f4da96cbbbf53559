fn main() -> std::process::ExitCode {
    kubegraft::cli::main()
}
