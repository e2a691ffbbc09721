# Sidekiq loads this file, works the jobs that it enqueues, and is ended once all have run.
require "sidekiq/api"

class Record
  include Sidekiq::Worker

  def perform(number)
    Sidekiq.redis { |redis| redis.rpush("done", number) }
  end
end

def done
  Sidekiq.redis { |redis| redis.lrange("done", 0, -1) }.map(&:to_i).sort
end

Sidekiq.configure_server do |config|
  config.on(:startup) do
    Thread.new do
      # The first heartbeat registers this process.
      sleep 0.02 until Sidekiq::ProcessSet.new.size == 1
      50.times { |number| Record.perform_async(number) }
      Sidekiq::Client.push_bulk("class" => Record, "args" => (50...100).map { |number| [number] })
      sleep 0.02 until done.size >= 100
      raise "these jobs ran: #{done}" unless done == (0...100).to_a
      raise "jobs are left" unless Sidekiq::Stats.new.enqueued.zero?

      exit!(0)
    end.abort_on_exception = true
  end
end
