//! As much of SPDY/3.1 as client-go uses. The client opens every stream, and there is no flow control.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use bytes::{Buf, Bytes};
use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;

use super::channel::{Channel, Frame, QUEUE, both_ways};
use super::request::{Request, Response, offers, upgrade};

const VERSION: &str = "x-stream-protocol-version";
// A control frame starts with the version and its type, and a data frame with its stream.
const CONTROL: u32 = 0x8003_0000;
const SYN_STREAM: u32 = CONTROL | 1;
const SYN_REPLY: u32 = CONTROL | 2;
const RST_STREAM: u32 = CONTROL | 3;
const PING: u32 = CONTROL | 6;
const FIN: u8 = 1;

pub struct Stream {
    pub headers: HashMap<String, String>,
    pub channel: Channel,
}

/// Gives the handler each stream that the client opens, and closes the connection when it returns.
pub fn accept<F: Future<Output = ()> + Send + 'static>(
    request: Request,
    protocol: &str,
    handler: impl FnOnce(mpsc::Receiver<Stream>) -> F + Send + 'static,
) -> Result<Response> {
    let offered = offers(&request, "upgrade", "SPDY/3.1") && offers(&request, VERSION, protocol);
    ensure!(offered, "the local control plane needs a WebSocket, or SPDY/3.1 with {protocol}");
    upgrade(request, &[("upgrade", "SPDY/3.1"), (VERSION, protocol)], |connection| async move {
        let (reader, writer) = tokio::io::split(connection);
        let ((frames, queue), (opened, streams)) = (mpsc::channel(QUEUE), mpsc::channel(QUEUE));
        let handle = async {
            handler(streams).await;
            _ = frames.send(Frame::Close).await;
        };
        let write = async { drop(tokio::join!(handle, write(writer, queue))) };
        both_ways(read(reader, opened, &frames), write).await;
    })
}

async fn read(
    mut reader: impl AsyncRead + Unpin,
    opened: mpsc::Sender<Stream>,
    frames: &mpsc::Sender<Frame>,
) -> Result<()> {
    let mut inputs = HashMap::new();
    let mut inflater = Decompress::new(true);
    let mut deflater = Compress::new(Compression::none(), true);
    loop {
        let (start, [flags, a, b, c]) =
            (reader.read_u32().await?, reader.read_u32().await?.to_be_bytes());
        let mut body = vec![0; u32::from_be_bytes([0, a, b, c]) as usize];
        reader.read_exact(&mut body).await?;
        let mut body = Bytes::from(body);
        match start {
            SYN_STREAM => {
                let id = body.try_get_u32()?;
                let headers = headers(&mut inflater, body.get(6..).context("a short frame")?)?;
                let mut reply = Vec::with_capacity(64);
                reply.extend(id.to_be_bytes());
                deflater.compress_vec(&0_u32.to_be_bytes(), &mut reply, FlushCompress::Sync)?;
                _ = frames.send(Frame::Control(encode(SYN_REPLY, 0, &reply))).await;
                let (input, channel) = Channel::new(id, frames);
                if flags & FIN == 0 {
                    inputs.insert(id, input);
                }
                _ = opened.send(Stream { headers, channel }).await;
            }
            RST_STREAM => drop(inputs.remove(&body.try_get_u32()?)),
            PING => drop(frames.send(Frame::Control(encode(PING, 0, &body))).await),
            CONTROL.. => {}
            id => {
                if let Some(input) = inputs.get(&id) {
                    _ = input.send(body).await;
                }
                if flags & FIN != 0 {
                    inputs.remove(&id);
                }
            }
        }
    }
}

async fn write(
    mut writer: impl AsyncWrite + Unpin,
    mut queue: mpsc::Receiver<Frame>,
) -> Result<()> {
    while let Some(frame) = queue.recv().await {
        let bytes = match frame {
            Frame::Data(id, bytes) => encode(id, 0, &bytes),
            Frame::Finish(id) => encode(id, FIN, &[]),
            Frame::Control(bytes) => bytes,
            Frame::Close => break,
        };
        writer.write_all(&bytes).await?;
        writer.flush().await?;
    }
    Ok(writer.shutdown().await?)
}

fn encode(start: u32, flags: u8, body: &[u8]) -> Vec<u8> {
    let length = (u32::from(flags) << 24) | body.len() as u32;
    [&start.to_be_bytes(), &length.to_be_bytes(), body].concat()
}

/// All the header blocks of a connection are one zlib stream.
fn headers(inflater: &mut Decompress, block: &[u8]) -> Result<HashMap<String, String>> {
    let mut plain = Vec::with_capacity(4096);
    if let Err(error) = inflater.decompress_vec(block, &mut plain, FlushDecompress::Sync) {
        ensure!(error.needs_dictionary().is_some(), error);
        inflater.set_dictionary(&dictionary())?;
        // So far it has read the stream's header and the dictionary's checksum.
        let rest = block.get(6..).context("a short header block")?;
        inflater.decompress_vec(rest, &mut plain, FlushDecompress::Sync)?;
    }
    let mut plain = &plain[..];
    let count = plain.try_get_u32()?;
    let mut string = || -> Result<String> {
        let length = plain.try_get_u32()? as usize;
        Ok(String::from_utf8_lossy(plain.split_off(..length).context("a short header")?).into())
    };
    (0..count).map(|_| Ok((string()?, string()?))).collect()
}

/// The protocol's fixed zlib dictionary: words that each follow their length, and then plain text.
fn dictionary() -> Vec<u8> {
    const WORDS: &str = "options,head,post,put,delete,trace,accept,accept-charset,accept-encoding,\
        accept-language,accept-ranges,age,allow,authorization,cache-control,connection,\
        content-base,content-encoding,content-language,content-length,content-location,\
        content-md5,content-range,content-type,date,etag,expect,expires,from,host,if-match,\
        if-modified-since,if-none-match,if-range,if-unmodified-since,last-modified,location,\
        max-forwards,pragma,proxy-authenticate,proxy-authorization,range,referer,retry-after,\
        server,te,trailer,transfer-encoding,upgrade,user-agent,vary,via,warning,www-authenticate,\
        method,get,status,200 OK,version,HTTP/1.1,url,public,set-cookie,keep-alive,origin";
    const TEXT: &str = "100101201202205206300302303304305306307402405406407408409410411412413414\
        415416417502504505203 Non-Authoritative Information204 No Content301 Moved Permanently\
        400 Bad Request401 Unauthorized403 Forbidden404 Not Found500 Internal Server Error\
        501 Not Implemented503 Service UnavailableJan Feb Mar Apr May Jun Jul Aug Sept Oct Nov \
        Dec 00:00:00 Mon, Tue, Wed, Thu, Fri, Sat, Sun, GMTchunked,text/html,image/png,image/jpg,\
        image/gif,application/xml,application/xhtml+xml,text/plain,text/javascript,publicprivate\
        max-age=gzip,deflate,sdchcharset=utf-8charset=iso-8859-1,utf-,*,enq=0.";
    let counted = |word: &str| [&(word.len() as u32).to_be_bytes(), word.as_bytes()].concat();
    WORDS.split(',').flat_map(counted).chain(TEXT.bytes()).collect()
}
