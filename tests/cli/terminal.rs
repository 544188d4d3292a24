//! Kinglet on a real pseudo-terminal.

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use std::io::{Read, Write};
use std::sync::mpsc::{self, Receiver};

use crate::support::{KINGLET, PATIENCE, Project};

pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    chunks: Receiver<Vec<u8>>,
    unread: String,
    _master: Box<dyn MasterPty + Send>,
}

impl Terminal {
    pub fn start(project: &Project, arguments: &[&str]) -> Self {
        let pair = native_pty_system().openpty(PtySize { rows: 40, cols: 200, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::new(KINGLET);
        command.args(arguments);
        command.cwd(&project.root);
        command.env("TERM", "xterm");
        project.environment.iter().for_each(|(name, value)| command.env(name, value));
        let child = pair.slave.spawn_command(command).unwrap();
        let (mut screen, (sender, chunks)) = (pair.master.try_clone_reader().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = screen.read(&mut buffer)
                && sender.send(buffer[..count].to_vec()).is_ok()
            {}
        });
        let keyboard = pair.master.take_writer().unwrap();
        Self { child, keyboard, chunks, unread: String::new(), _master: pair.master }
    }

    /// Reads up to `text`.
    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        while !self.unread.contains(text) {
            let Ok(chunk) = self.chunks.recv_timeout(PATIENCE) else { panic!("no {text:?} in:\n{}", self.unread) };
            self.unread += &String::from_utf8_lossy(&chunk);
        }
        self.unread = self.unread.split_once(text).unwrap().1.to_owned();
        self
    }

    pub fn types(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// At the next prompt.
    #[track_caller]
    pub fn enters(&mut self, line: &str) -> &mut Self {
        self.shows("> ").types(&format!("{line}\r"))
    }

    pub fn status(&mut self) -> u32 {
        self.child.wait().unwrap().exit_code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}
