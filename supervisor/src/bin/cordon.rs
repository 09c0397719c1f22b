fn main() -> std::process::ExitCode {
    cordon::cli::main(std::env::args_os().collect())
}
